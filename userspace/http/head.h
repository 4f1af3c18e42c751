// The start line and header fields of an HTTP/1.1 request or response.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace papc::http {

inline constexpr size_t max_head_bytes = 65536;
inline constexpr std::string_view json_type = "application/json";
inline constexpr std::string_view stream_type = "text/event-stream";

struct Head {
  std::string method;
  std::string target;
  unsigned status = 0;
  bool is_1_1 = true;
  bool keep_alive = true;
  uint64_t length = 0;                                     // Content-Length, or 0
  std::map<std::string, std::string, std::less<>> fields;  // by lower-case name

  // Joins the values of a repeated field with commas, so that a check never sees only one of them.
  void add_field(std::string_view name, std::string_view value);
  // Empty if the field is absent. `name` is in lower case.
  std::string_view field(std::string_view name) const;
  // The media type in lower case, without parameters.
  std::string content_type() const;
};

std::string_view trim_whitespace(std::string_view text);
std::string_view get_reason_phrase(unsigned status);
// Returns "name: value\r\n". Throws if `value` contains CR or LF.
std::string format_field(std::string_view name, std::string_view value);

}  // namespace papc::http
