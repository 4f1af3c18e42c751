// JSON as text, with no tree in between. '<' is escaped too, so that any of it can stand inside a script element.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

namespace papc::report {

// A value that is JSON already.
struct Json {
  std::string text;
};

class JsonObject;

inline std::string to_json(const Json& value) { return value.text; }
std::string to_json(const JsonObject& object);
// `text` is UTF-8.
std::string to_json(std::string_view text);

template <typename Number>
  requires std::is_arithmetic_v<Number>
std::string to_json(Number number) {
  return fmt::format("{}", number);
}

template <typename Value>
std::string to_json(const std::vector<Value>& values) {
  std::string text = "[";
  for (const Value& value : values) (text += text.size() > 1 ? "," : "") += to_json(value);
  return text + "]";
}

class JsonObject {
 public:
  template <typename Value>
  JsonObject& add(std::string_view key, const Value& value) {
    return append(key, to_json(value));
  }

  // Leaves out an empty text or list, and zero.
  template <typename Value>
  JsonObject& add_if_set(std::string_view key, const Value& value) {
    return value == Value() ? *this : add(key, value);
  }

  bool empty() const { return members_.empty(); }

 private:
  friend std::string to_json(const JsonObject& object);
  JsonObject& append(std::string_view key, std::string_view json);

  std::string members_;
};

}  // namespace papc::report
