#include "http/mcp_header_mapper.h"

#include <fmt/core.h>
#include <sodium.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "http/body.h"

namespace papc::http {
namespace {

constexpr std::string_view base64_start = "=?base64?";
constexpr std::string_view base64_end = "?=";
constexpr size_t max_tool_count = 10'000;
constexpr size_t max_argument_depth = 16;

std::string encode_base64_value(std::string_view text) {
  std::string encoded(sodium_base64_ENCODED_LEN(text.size(), sodium_base64_VARIANT_ORIGINAL), '\0');
  sodium_bin2base64(encoded.data(), encoded.size(), reinterpret_cast<const unsigned char*>(text.data()), text.size(),
                    sodium_base64_VARIANT_ORIGINAL);
  return fmt::format("{}{}{}", base64_start, encoded.c_str(), base64_end);
}

bool is_field_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return c > ' ' && c <= '~' && !std::string_view("\"(),/:;<=>?@[\\]{}").contains(c);
  });
}

// Converts 42.0 and 4.2e1 to 42.
std::string normalize_number(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? fmt::format("{}", number) : std::string(text);
}

// The name of the request's tool, prompt, resource or task.
std::optional<std::string> get_request_name(const mcp::Message& request) {
  const std::string& method = request.method;
  if (method == "resources/read") return decode_string(find_member(request.params, "uri"));
  if (method == "tools/call" || method == "prompts/get") return request.name;
  if (method.starts_with("tasks/") && !request.task.empty()) return decode_string(request.task);
  if (method.starts_with("events/") && !request.name.empty()) return request.name;
  return {};
}

}  // namespace

std::string encode_field_value(std::string_view text) {
  const bool is_plain = text == trim_whitespace(text) &&
                        !(text.starts_with(base64_start) && text.ends_with(base64_end)) &&
                        std::ranges::all_of(text, [](char c) { return c == '\t' || (c >= ' ' && c <= '~'); });
  return is_plain ? std::string(text) : encode_base64_value(text);
}

void McpHeaderMapper::collect(std::string_view schema, std::vector<std::string>& path, std::vector<Argument>& found) {
  if (path.size() > max_argument_depth || !schema.contains("x-mcp-header")) return;
  if (const std::string name = decode_string(find_member(schema, "x-mcp-header")); !path.empty() && is_field_name(name))
    found.push_back({"Mcp-Param-" + name, path});
  for (const Part& property : split_json(find_member(schema, "properties"))) {
    path.push_back(property.key);
    collect(property.json, path, found);
    path.pop_back();
  }
}

void McpHeaderMapper::update_tools(std::string_view result) {
  for (const Part& tool : split_json(find_member(result, "tools"))) {
    const std::string name = decode_string(find_member(tool.json, "name"));
    std::vector<std::string> path;
    std::vector<Argument> found;
    collect(find_member(tool.json, "inputSchema"), path, found);
    tools_.erase(name);
    if (!found.empty() && tools_.size() < max_tool_count) tools_[name] = std::move(found);
  }
}

std::vector<McpHeaderMapper::Value> McpHeaderMapper::get_header_values(const mcp::Message& message) const {
  std::vector<Value> values{{"MCP-Protocol-Version", decode_string(message.version)}, {"Mcp-Method", message.method}};
  if (auto name = get_request_name(message)) values.push_back({"Mcp-Name", std::move(name)});
  const auto tool = tools_.find(message.name);
  if (message.method != "tools/call" || tool == tools_.end()) return values;
  for (const Argument& argument : tool->second) {
    std::string_view json = message.arguments;
    for (const std::string& key : argument.path) json = find_member(json, key);
    Value& value = values.emplace_back(argument.header);
    if (json.empty() || json == "null" || json.starts_with('{') || json.starts_with('[')) continue;
    value.is_number = !json.starts_with('"') && json != "true" && json != "false";
    value.text = json.starts_with('"') ? decode_string(json) : normalize_number(json);
  }
  return values;
}

std::string McpHeaderMapper::format_headers(const mcp::Message& message) const {
  std::string lines;
  for (const Value& value : get_header_values(message)) {
    if (value.text) lines += format_field(value.header, encode_field_value(*value.text));
  }
  return lines;
}

std::string McpHeaderMapper::find_mismatch(const Head& head, const mcp::Message& message) const {
  for (const Value& value : get_header_values(message)) {
    const auto field = head.fields.find(lower_case(value.header));
    if ((field != head.fields.end()) != value.text.has_value()) return value.header;
    if (!value.text) continue;
    const std::string& given = field->second;
    if ((value.is_number ? normalize_number(given) : given) != encode_field_value(*value.text) &&
        given != encode_base64_value(*value.text))
      return value.header;
  }
  return {};
}

}  // namespace papc::http
