#include "mcp/catalogue.h"

#include <nlohmann/json.hpp>

namespace papc::mcp {
namespace {

constexpr size_t largest_list = 8 << 20;
constexpr size_t most_tools = 10'000;

// Visits every subschema, whichever keyword holds it, so the target of each local $ref is covered too.
void collect_names(const nlohmann::json& schema, std::set<std::string>& names) {
  if (schema.is_array()) {
    for (const auto& element : schema) collect_names(element, names);
  }
  if (!schema.is_object()) return;
  for (const auto& [keyword, value] : schema.items()) {
    if (keyword == "const" || keyword == "enum" || keyword == "default" || keyword == "examples") continue;
    const bool is_schema_map = keyword == "properties" || keyword == "patternProperties" || keyword == "$defs" ||
                               keyword == "definitions" || keyword == "dependentSchemas";
    if (is_schema_map && value.is_object()) {
      for (const auto& [name, subschema] : value.items()) {
        if (keyword == "properties") names.insert(name);
        collect_names(subschema, names);
      }
    } else if (keyword == "required" && value.is_array()) {
      for (const auto& name : value) {
        if (name.is_string()) names.insert(name.get<std::string>());
      }
    } else {
      collect_names(value, names);
    }
  }
}

}  // namespace

void Catalogue::learn(std::string_view result, bool clean) {
  const auto list = result.size() > largest_list ? nlohmann::json() : nlohmann::json::parse(result, nullptr, false);
  if (!list.contains("tools") || !list["tools"].is_array()) return;
  for (const auto& tool : list["tools"]) {
    if (!tool.contains("name") || !tool["name"].is_string() || tools_.size() > most_tools) continue;
    Entry& entry = tools_[tool["name"].get<std::string>()];
    entry.output_schema = tool.contains("outputSchema") ? tool["outputSchema"].dump() : "";
    entry.has_argument_names |= clean;
    if (clean && tool.contains("inputSchema")) collect_names(tool["inputSchema"], entry.argument_names);
  }
}

const Catalogue::Entry& Catalogue::at(const std::string& tool) const {
  static const Entry unknown;
  const auto found = tools_.find(tool);
  return found == tools_.end() ? unknown : found->second;
}

}  // namespace papc::mcp
