// Matches a server's message to its call or task, and completes them if the message is final.
#pragma once

#include "mediator/relay/backend.h"

namespace papc {

// The task that `message` reports on, as the response to a poll or as a notification; or null.
Task* find_task(Backend& backend, const mcp::Message& message);
// The call whose result `message` may contain: the one that created its task, or else the one with its id; or null.
const Call* find_origin(Backend& backend, const mcp::Message& message);

struct CallOutcome {
  std::optional<Call> call;  // that the message is the response to
  Task* task = nullptr;      // that it creates or reports on
  // These two are empty for a task's state until it gives the outcome.
  std::vector<Refusal> refusals;
  std::string report;  // the origin's Call::report

  // Removes the matching call from `backend`, and starts or finishes the task.
  CallOutcome(Backend& backend, const mcp::Message& message);

  // Requires `call` or `task`.
  const Call& get_origin() const { return task != nullptr ? task->call : *call; }
  // Returns a response that contains `text` in place of `message`, or "" if `message` matches no call.
  std::string make_response(const mcp::Message& message, const std::string& text, bool failed) const;
};

}  // namespace papc
