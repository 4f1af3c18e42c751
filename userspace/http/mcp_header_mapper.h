// The headers in which revision 2026-07-28 duplicates parts of a request's body.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "http/head.h"
#include "mcp/message.h"

namespace papc::http {

inline constexpr int header_mismatch = -32020;

class McpHeaderMapper {
 public:
  // Records each tool's x-mcp-header arguments from `result`, the result of tools/list.
  void update_tools(std::string_view result);
  // Returns the header lines that `message` requires.
  std::string format_headers(const mcp::Message& message) const;
  // Returns the name of a header that is missing from `head` or differs from `message`, or an empty string.
  std::string find_mismatch(const Head& head, const mcp::Message& message) const;

 private:
  struct Argument {
    std::string header;
    std::vector<std::string> path;
  };
  struct Value {
    std::string header;
    std::optional<std::string> text;  // nullopt if the header must be absent
    bool is_number = false;
  };

  static void collect(std::string_view schema, std::vector<std::string>& path, std::vector<Argument>& found);
  std::vector<Value> get_header_values(const mcp::Message& message) const;

  std::map<std::string, std::vector<Argument>> tools_;
};

// Returns `text` if it is a valid header value, and otherwise its base64 form.
std::string encode_field_value(std::string_view text);

}  // namespace papc::http
