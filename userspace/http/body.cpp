#include "http/body.h"

#include <simdjson.h>

#include <charconv>

#include "base/text.h"
#include "http/head.h"
#include "mcp/json_text.h"

namespace papc::http {

mcp::Inspection inspect_body(mcp::Inspector& inspector, std::string& body) {
  drop_byte_order_mark(body);
  // JSON allows a tab wherever it allows CR or LF, and forbids all three in a string, so the value is unchanged.
  for (const char line_end : {'\n', '\r'}) {
    for (size_t at = 0; (at = body.find(line_end, at)) != std::string::npos;) body[at] = '\t';
  }
  const size_t size = body.size();
  body.append(mcp::line_padding, ' ');
  return inspector.inspect({std::string_view(body).substr(0, size)});
}

std::string describe_size_limit() {
  return "it is longer than the limit of " + std::to_string(mcp::max_message_bytes >> 20) + " MiB";
}

std::optional<mcp::Message> skim_response(std::string_view line) {
  constexpr std::string_view digits = "0123456789";
  mcp::Message response{.type = mcp::Message::Type::response, .text = line};
  std::string_view& rest = response.result = line;
  const auto front = [&](std::string_view text) {
    return rest.starts_with(text) && (rest.remove_prefix(text.size()), true);
  };
  const auto back = [&](std::string_view text) {
    return rest.ends_with(text) && (rest.remove_suffix(text.size()), true);
  };
  if (front(R"({"jsonrpc":"2.0","id":)")) {
    response.id = rest.substr(0, rest.find_first_not_of(digits));
    if (!front(response.id) || !front(R"(,"result":)") || !back("}")) return {};
  } else if (front(R"({"result":)") && back("}")) {
    response.id = rest.substr(rest.find_last_not_of(digits) + 1);
    if (!back(response.id) || !back(R"(,"jsonrpc":"2.0","id":)")) return {};
  } else {
    return {};
  }
  if (!rest.ends_with('}')) return {};  // another member follows the result
  return response;
}

std::vector<Part> split_json(std::string_view json) {
  if (!json.starts_with('{') && !json.starts_with('[')) return {};
  const simdjson::padded_string padded(json);
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document = parser.iterate(padded);
  const auto text_of = [&](simdjson::ondemand::value value) {
    const std::string_view text = trim_whitespace(simdjson::to_json_string(value).value());
    return json.substr(text.data() - padded.data(), text.size());
  };
  std::vector<Part> parts;
  if (json.starts_with('[')) {
    for (auto element : document.get_array()) parts.push_back({"", text_of(element.value())});
    return parts;
  }
  for (auto field : document.get_object()) {
    std::string key(field.unescaped_key().value());
    parts.push_back({std::move(key), text_of(field.value().value())});
  }
  return parts;
}

std::string_view find_member(std::string_view json, std::string_view key) {
  if (!json.starts_with('{')) return {};
  for (const Part& part : split_json(json)) {
    if (part.key == key) return part.json;
  }
  return {};
}

std::string decode_string(std::string_view json) { return json.starts_with('"') ? mcp::unquote(json) : ""; }

std::string_view find_meta_member(const mcp::Message& message, std::string_view name) {
  const std::string_view holder = is_response(message) ? message.result : message.params;
  // Most messages lack `name`, so this avoids a second parse.
  if (memmem(message.text.data(), message.text.size(), name.data(), name.size()) == nullptr) return {};
  return find_member(find_member(holder, "_meta"), "io.modelcontextprotocol/" + std::string(name));
}

int get_error_code(const mcp::Message& message) {
  const std::string_view text = message.error_code;
  int code = 0;
  std::from_chars(text.begin(), text.end(), code);
  return code;
}

}  // namespace papc::http
