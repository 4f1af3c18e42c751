#include "policy/value.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "base/text.h"

namespace papc::policy {
namespace {

// In the order of Node::content.
constexpr std::array type_names = {"null", "a boolean", "a number", "a string", "a list", "an object"};

Error repeated_key(std::string_view key) { return {"the key " + quote(key) + " is repeated", "Keep one of the two"}; }
Error bad_name(std::string_view name) {
  return {quote(name) + " is not a valid name", std::string("Use ") + name_rule};
}

}  // namespace

template <typename Content>
const Content& Value::as(const char* expected, const char* remedy) const {
  if (const auto* content = std::get_if<Content>(&node_.content)) return *content;
  throw Error(subject() + " must be " + expected + ", not " + type_names.at(node_.content.index()), remedy);
}

std::string Value::subject() const {
  if (key_.empty()) return "the policy";
  return (is_entry_ ? "an entry of " : "") + quote(key_);
}

void Value::stop_past(size_t limit, size_t offset) const {
  faults_.add_last(offset,
                   Error(subject() + " has more than " + std::to_string(limit) + " entries", "Merge or remove some"));
}

bool Value::boolean() const { return as<bool>("a boolean", "Write true or false, without quotes"); }

double Value::fraction() const {
  const double number = as<double>("a number", "Write one from 0 to 1, without quotes");
  if (number < 0 || number > 1) throw Error(subject() + " is out of range", "Use a number from 0 to 1");
  return number;
}

int64_t Value::integer(int64_t least, int64_t most) const {
  const double number = as<double>("a number", "Write digits, without quotes");
  if (number < static_cast<double>(least) || number > static_cast<double>(most) || number != std::floor(number)) {
    throw Error(subject() + " is out of range",
                least == most ? "Use " + std::to_string(least)
                              : "Use a whole number from " + std::to_string(least) + " to " + std::to_string(most));
  }
  return static_cast<int64_t>(number);
}

const std::string& Value::string() const { return as<std::string>("a string", "Write text in double quotes"); }

const std::string& Value::nonblank() const {
  if (string().find_first_not_of(" \t\r\n") == std::string::npos) throw Error(subject() + " is blank", "Fill it in");
  return string();
}

const std::string& Value::name() const {
  if (!is_name(string())) throw bad_name(string());
  return string();
}

std::string Value::scalar() const {
  if (std::holds_alternative<std::nullptr_t>(node_.content)) return "null";
  if (std::holds_alternative<bool>(node_.content)) return boolean() ? "true" : "false";
  if (is_string()) return nlohmann::json(string()).dump();
  const double number = as<double>("a string, number, boolean or null", "List each value by itself");
  constexpr int64_t exact = (int64_t{1} << 53) - 1;  // a larger one may have been rounded
  return number == std::floor(number) ? std::to_string(integer(-exact, exact)) : nlohmann::json(number).dump();
}

size_t Value::choice(Words words) const {
  const auto found = std::ranges::find(words, string());
  if (found == words.end()) throw Error(subject() + " cannot be " + quote(string()), suggest(string(), words));
  return found - words.begin();
}

void Value::each(const Visit& visit, size_t limit) const {
  const auto& list = as<Node::List>("a list", "Write it as [...]");
  if (list.size() > limit) stop_past(limit, list[limit].offset);
  for (const Node& entry : list) {
    faults_.attempt(entry.offset, [&] { visit(Value(entry, faults_, key_, true)); });
  }
}

std::vector<std::string> Value::strings(const std::function<std::string(const Value&)>& read_entry) const {
  std::vector<std::string> entries;
  each([&](const Value& entry) { entries.push_back(read_entry(entry)); });
  return entries;
}

void Value::members(const VisitMember& visit, size_t limit, bool keys_are_names) const {
  const auto& object = as<Node::Object>("an object", R"(Write it as {"name": {...}})");
  if (object.size() > limit) stop_past(limit, object[limit].offset);
  std::unordered_set<std::string_view> seen;
  for (const Member& member : object) {
    if (faults_.stopped()) return;
    if (!seen.insert(member.key).second) {
      faults_.add(member.offset, repeated_key(member.key));
      continue;
    }
    // A bad name is still visited, so that each use of it is not a further fault.
    if (keys_are_names && !is_name(member.key)) faults_.add(member.offset, bad_name(member.key));
    faults_.attempt(member.value.offset, [&] { visit(member.key, Value(member.value, faults_, member.key, false)); });
  }
}

bool Value::read(std::initializer_list<Key> keys) const {
  const size_t faults_before = faults_.count();
  std::vector<std::string_view> names;
  names.reserve(keys.size());
  for (const Key& key : keys) names.push_back(key.name);

  std::vector<const Node*> given(keys.size());
  std::vector<std::string_view> misspelt;
  for (const Member& member : as<Node::Object>("an object", "Write it as {...}")) {
    if (faults_.stopped()) return false;
    const size_t index = std::ranges::find(names, member.key) - names.begin();
    if (index == names.size()) {
      faults_.add(member.offset, Error("unknown key " + quote(member.key), suggest(member.key, names)));
      if (const auto meant = nearest(member.key, names)) misspelt.push_back(*meant);
    } else if (given[index]) {
      faults_.add(member.offset, repeated_key(member.key));
    } else {
      given[index] = &member.value;
    }
  }

  size_t index = 0;
  for (const Key& key : keys) {
    if (const Node* node = given[index++]) {
      faults_.attempt(node->offset, [&] { key.read(Value(*node, faults_, key.name, false)); });
    } else if (key.need == Need::required && !std::ranges::contains(misspelt, key.name)) {
      faults_.add(offset(), Error(subject() + " has no " + quote(key.name), "Add that key"));
    }
  }
  return faults_.count() == faults_before;
}

}  // namespace papc::policy
