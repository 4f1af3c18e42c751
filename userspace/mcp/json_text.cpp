#include "mcp/json_text.h"

#include <nlohmann/json.hpp>

namespace papc::mcp {

std::string quote(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string unquote(std::string_view token) {
  if (token.contains('\\')) {
    const auto value = nlohmann::json::parse(token, nullptr, false);
    if (value.is_string()) return value.get<std::string>();
  }
  return std::string(token.substr(1, token.size() - 2));
}

}  // namespace papc::mcp
