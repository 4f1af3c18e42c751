// JSON helpers for HTTP bodies.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mcp/message.h"

namespace papc::http {

// Large messages arrive in bursts, so buffers are freed only after this much idle time.
inline constexpr std::chrono::seconds shrink_delay(1);

// Rewrites `body` as one line, in place, and checks that its JSON is unambiguous. The result points into `body`.
mcp::Inspection inspect_body(mcp::Inspector& inspector, std::string& body);
// The error text for a body that exceeds mcp::max_message_bytes.
std::string describe_size_limit();

// The following functions require validated JSON, and return views into it.

// Recognizes a successful response in the SDKs' layout from its prefix and suffix alone. Sets `text`, `id` and
// `result`, which includes any members that follow the result.
std::optional<mcp::Message> skim_response(std::string_view line);

struct Part {
  std::string key;  // empty in an array
  std::string_view json;
};
std::vector<Part> split_json(std::string_view json);
// Empty if there is no such member.
std::string_view find_member(std::string_view json, std::string_view key);
// Empty unless `json` is a string.
std::string decode_string(std::string_view json);
// The member io.modelcontextprotocol/`name` in the _meta of the message's params or result.
std::string_view find_meta_member(const mcp::Message& message, std::string_view name);
// 0 unless the message is an error.
int get_error_code(const mcp::Message& message);

inline bool is_request(const mcp::Message& message) { return message.type == mcp::Message::Type::request; }
inline bool is_response(const mcp::Message& message) { return message.type == mcp::Message::Type::response; }
inline bool is_cancellation(const mcp::Message& message) {
  return !is_request(message) && message.method == "notifications/cancelled";
}

}  // namespace papc::http
