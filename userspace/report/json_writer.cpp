#include "report/json_writer.h"

namespace papc::report {

std::string to_json(const JsonObject& object) { return "{" + object.members_ + "}"; }

std::string to_json(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ' || c == '<') {
      quoted += fmt::format("\\u{:04x}", static_cast<int>(c));
      continue;
    }
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted += '"';
}

JsonObject& JsonObject::append(std::string_view key, std::string_view json) {
  members_.append(members_.empty() ? "" : ",").append(to_json(key)).append(":").append(json);
  return *this;
}

}  // namespace papc::report
