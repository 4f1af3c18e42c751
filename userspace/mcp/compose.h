// The messages, and the changes to messages, that papc itself writes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mcp/message.h"

namespace papc::mcp {

enum class ErrorCode {
  parse = -32700,
  invalid_request = -32600,
  no_method = -32601,
  invalid_params = -32602,
  internal = -32603,
  unsupported_version = -32022
};

// If `id` is empty or null, the response has no id: MCP's schema does not allow a null one. `data` is JSON, or empty.
std::string error_response(std::string_view id, ErrorCode code, std::string_view text, std::string_view data = {});

// What is needed of a request to answer it later.
struct Pending {
  std::string id;
  bool is_tool_call = false;
  bool stateless = false;
  bool wants_task = false;

  explicit Pending(const Message& request);
  // A failed tool result, which the model gets to read, or else an error. No result stands for a task.
  std::string refusal(std::string_view text) const;
  std::string tool_result(std::string_view text, bool failed) const;
  // Answers tasks/result with a tool result. `task_id` is JSON.
  std::string task_result(std::string_view task_id, std::string_view text, bool failed) const;
  // Answers tasks/get. From revision 2026-07-28, the state of a task that is not running holds the tool result.
  std::string task_state(std::string_view task_id, bool is_running, std::string_view text, bool failed) const;
  // `members` is the inside of a JSON object.
  std::string result(std::string_view members) const;
};

// `meta` is the inside of a JSON object.
std::string tool_call(std::string_view id, std::string_view tool, std::string_view arguments, std::string_view meta);
// `id` is JSON, or empty for a notification. `params` and `meta` are the insides of JSON objects.
std::string make_request(std::string_view id, std::string_view method, std::string_view params, std::string_view meta);
// The protocol's own part of a request's _meta. Of a client that is not `trusted`, no byte is kept.
std::string meta_of(const Message& request, bool trusted);
// The same without the progress token, for a request that papc composes.
std::string get_required_meta(Message request, bool trusted);
std::string cancellation(std::string_view id);
// `uri` is JSON, and so is `subscription`, which is empty before revision 2026-07-28.
std::string resource_update(std::string_view uri, std::string_view subscription);

// Puts `text` in place of `span`, which is part of a line.
struct Edit {
  std::string_view span;
  std::string text;
};

std::string apply(std::string_view line, std::vector<Edit> edits);
// Adds a note to a tool result's content, an error's message or a failed task's statusMessage. Clients refuse it
// anywhere else.
std::optional<Edit> annotate(const Message& response, std::string_view note);
// Keeps a result out of shared caches.
std::optional<Edit> make_private(const Message& response);

}  // namespace papc::mcp
