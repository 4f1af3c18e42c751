// valijson trusts its schema: it follows references without limit, and backtracks through std::regex. So it is given
// one level at a time, with each subschema, reference and pattern replaced by a hook that comes back here to be
// metered.
#include "mediation/schema.h"

#include <algorithm>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>

// nlohmann would ask whether these are ranges while their iterators are incomplete, which libstdc++ makes an error.
namespace valijson::adapters {
class NlohmannJsonArray;
class NlohmannJsonObject;
}  // namespace valijson::adapters
template <>
struct nlohmann::adl_serializer<valijson::adapters::NlohmannJsonArray> {};
template <>
struct nlohmann::adl_serializer<valijson::adapters::NlohmannJsonObject> {};

#define VALIJSON_USE_EXCEPTIONS 1  // or else it aborts
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "base/error.h"
#include "mediation/schema_regex.h"

namespace papc {
namespace {

using mediation::SchemaRegex;
using nlohmann::json;
using valijson::adapters::Adapter;
using Instance = valijson::adapters::NlohmannJsonAdapter;
using Test = std::function<bool(const Instance&)>;

constexpr size_t max_schema_size = size_t{1} << 20;
constexpr int max_nesting = 100;
constexpr int max_depth = 400;  // of subschemas being applied
constexpr std::chrono::milliseconds max_time(250);
constexpr const char* hook_key = "hook";

bool is_one_of(std::string_view key, std::initializer_list<std::string_view> keys) {
  return std::ranges::contains(keys, key);
}

// Comparing and copying values recurses, so their depth is bounded first.
json parse(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == ']' || c == '}')) --depth;
    if (!in_string && (c == '[' || c == '{') && ++depth > max_nesting) throw Error("the JSON nests too deep");
  }
  return json::parse(text);
}

// valijson hands back the adapters that it was given, but for a property's name.
bool run(const Test& test, const Adapter& target) {
  if (const auto* instance = dynamic_cast<const Instance*>(&target)) return test(*instance);
  const json name = target.asString();
  return test(Instance(name));
}

class Hook final : public valijson::constraints::PolyConstraint {
 public:
  explicit Hook(Test test) : test_(std::move(test)) {}
  bool validate(const Adapter& target, const std::vector<std::string>& /*path*/,
                valijson::ValidationResults* /*results*/) const override {
    return run(test_, target);
  }

 private:
  Constraint* cloneInto(void* storage) const override { return new (storage) Hook(*this); }
  size_t sizeOf() const override { return sizeof(Hook); }

  Test test_;
};

class HookBuilder final : public valijson::ConstraintBuilder {
 public:
  explicit HookBuilder(const std::vector<Test>& tests) : tests_(tests) {}
  valijson::constraints::Constraint* make(const Adapter& index) const override {
    return new Hook(tests_.at(index.asInteger()));
  }

 private:
  const std::vector<Test>& tests_;
};

class Checker {
 public:
  explicit Checker(const json& root) : root_(root) { parser_.addConstraintBuilder(hook_key, new HookBuilder(tests_)); }

  // Throws, never fails, when it cannot tell: under "not", a failure would be a pass.
  bool check(const json& schema, const Instance& instance) {
    meter();
    if (schema.is_boolean()) return schema.get<bool>();
    if (++depth_ > max_depth) throw Error("the schema recurses too deep");
    const auto [level, is_new] = levels_.try_emplace(&schema);
    if (is_new) {
      const json flat = flatten(schema);
      parser_.populateSchema(Instance(flat), level->second);
    }
    const bool valid = valijson::Validator().validate(level->second, instance, nullptr);
    --depth_;
    return valid;
  }

 private:
  void meter() {
    if (budget_.is_spent()) throw Error("the schema costs too much");
  }

  json hook(Test test) {
    tests_.push_back(std::move(test));
    return {{hook_key, tests_.size() - 1}};
  }

  json link(const json& schema) {
    return hook([this, &schema](const Instance& instance) { return check(schema, instance); });
  }

  // A list or object of subschemas.
  json links(const json& schemas) {
    json linked = schemas.is_array() ? json::array() : json::object();
    for (const auto& entry : schemas.items()) {
      (schemas.is_array() ? linked.emplace_back() : linked[entry.key()]) = link(entry.value());
    }
    return linked;
  }

  const json& resolve(const std::string& reference) const {
    if (!reference.starts_with('#')) throw Error("the schema refers outside itself");
    return root_.at(json::json_pointer(reference.substr(1)));
  }

  bool equal(const Instance& a, const Instance& b) {
    meter();
    return a.equalTo(b, true);
  }

  bool is_unique(const Instance& instance) {
    if (!instance.isArray()) return true;
    std::vector<Instance> seen;
    for (const Instance element : instance.getArray()) {
      if (std::ranges::any_of(seen, [&](const Instance& other) { return equal(element, other); })) return false;
      seen.push_back(element);
    }
    return true;
  }

  // "patternProperties", and the "additionalProperties" that depend on them.
  Test pattern_properties(const json& schema) {
    std::vector<std::pair<SchemaRegex, const json*>> patterns;
    for (const auto& entry : schema.at("patternProperties").items()) {
      meter();
      patterns.emplace_back(SchemaRegex(entry.key()), &entry.value());
    }
    return [this, &schema, patterns](const Instance& instance) {
      if (!instance.isObject()) return true;
      for (const auto& member : instance.getObject()) {
        bool is_known = schema.contains("properties") && schema["properties"].contains(member.first);
        for (const auto& [regex, subschema] : patterns) {
          meter();
          if (!regex.search(member.first, budget_)) continue;
          if (!check(*subschema, member.second)) return false;
          is_known = true;
        }
        const auto others = schema.find("additionalProperties");
        if (!is_known && others != schema.end() && !check(*others, member.second)) return false;
      }
      return true;
    };
  }

  // The keywords that valijson would not bound, or does not know. Each becomes further conditions.
  void add_conditions(const json& schema, const std::string& key, const json& value, json& conditions) {
    if (key == "$ref") {
      conditions.push_back(link(resolve(value.get<std::string>())));
    } else if (key == "allOf") {
      for (const json& each : value) conditions.push_back(link(each));
    } else if (key == "pattern") {
      conditions.push_back(hook([this, regex = SchemaRegex(value.get<std::string>())](const Instance& instance) {
        return !instance.isString() || regex.search(instance.getString(), budget_);
      }));
    } else if (key == "patternProperties") {
      conditions.push_back(hook(pattern_properties(schema)));
    } else if (key == "enum") {
      conditions.push_back(hook([this, &value](const Instance& instance) {
        return std::any_of(value.begin(), value.end(), [&](const json& one) { return equal(instance, Instance(one)); });
      }));
    } else if (key == "uniqueItems" && value.get<bool>()) {
      conditions.push_back(hook([this](const Instance& instance) { return is_unique(instance); }));
    } else if (is_one_of(key, {"dependencies", "dependentRequired", "dependentSchemas"})) {
      for (const auto& entry : value.items()) {
        const json present = {{"type", "object"}, {"required", json::array({entry.key()})}};
        const json needed = entry.value().is_array() ? json{{"required", entry.value()}} : link(entry.value());
        conditions.push_back({{"if", present}, {"then", needed}});
      }
    } else if (key.starts_with("unevaluated") ||
               is_one_of(key, {"$dynamicRef", "$recursiveRef", "minContains", "maxContains"})) {
      throw Error("the schema has a keyword that cannot be checked");
    }
  }

  // One level of `schema`, as draft 7.
  json flatten(const json& schema) {
    json flat = json::object();
    json conditions = json::array({json::object()});
    for (const auto& [key, value] : schema.get_ref<const json::object_t&>()) {
      if (key == "multipleOf" && !(value.get<double>() > 0)) throw Error("the schema divides by zero");
      if (key == "type" && !std::all_of(value.begin(), value.end(), std::mem_fn(&json::is_string))) {
        throw Error("the schema has a type that is not a name");
      }
      if (is_one_of(key, {"type", "const", "required", "multipleOf", "minimum", "maximum", "exclusiveMinimum",
                          "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems", "minProperties",
                          "maxProperties"})) {
        flat[key] = value;
      } else if (key == "prefixItems" || (key == "items" && value.is_array())) {
        flat["items"] = links(value);
      } else if (key == "items") {
        flat[schema.contains("prefixItems") ? "additionalItems" : "items"] = link(value);
      } else if (is_one_of(key, {"anyOf", "oneOf", "properties"})) {
        flat[key] = links(value);
      } else if (is_one_of(key, {"not", "if", "then", "else", "contains", "propertyNames"}) ||
                 (key == "additionalItems" && schema.contains("items") && schema["items"].is_array()) ||
                 (key == "additionalProperties" && !schema.contains("patternProperties"))) {
        flat[key] = link(value);
      } else {
        add_conditions(schema, key, value, conditions);
      }
    }
    flat["allOf"] = std::move(conditions);
    return flat;
  }

  const json& root_;
  mediation::Budget budget_{max_time};
  std::vector<Test> tests_;
  valijson::SchemaParser parser_;
  std::map<const json*, valijson::Schema> levels_;
  int depth_ = 0;
};

}  // namespace

bool conforms(std::string_view schema_json, std::string_view value_json) {
  if (schema_json.size() > max_schema_size) return false;
  try {
    const json schema = parse(schema_json);
    const json value = parse(value_json);
    return Checker(schema).check(schema, Instance(value));
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace papc
