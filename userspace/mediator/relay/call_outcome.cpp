#include "mediator/relay/call_outcome.h"

#include <utility>

namespace papc {
namespace {

const Call* find_matching_call(const Backend& backend, const mcp::Message& message) {
  return message.type == mcp::Message::Type::response ? backend.find_call(message.id) : nullptr;
}

}  // namespace

Task* find_task(Backend& backend, const mcp::Message& message) {
  if (message.method.starts_with("notifications/tasks")) return backend.tasks.find(message.task);
  const Call* call = find_matching_call(backend, message);
  return call != nullptr ? backend.tasks.find(call->task_id) : nullptr;
}

const Call* find_origin(Backend& backend, const mcp::Message& message) {
  const Task* task = find_task(backend, message);
  return task != nullptr ? &task->call : find_matching_call(backend, message);
}

CallOutcome::CallOutcome(Backend& backend, const mcp::Message& message) : task(find_task(backend, message)) {
  if (const Call* matched = find_matching_call(backend, message)) {
    const bool creates_task = message.creates_task && matched->task_id.empty();
    call = backend.remove_call(*matched, creates_task);
    report = call->report;
    if (creates_task) {
      task = &backend.tasks.start(message.task, *call);
    } else {
      refusals = backend.tracker.remove_refusals(call->record);
    }
  }
  if (task == nullptr) return;
  const bool has_outcome = message.has_task_outcome || (call && call->method == "tasks/result");
  // A server returns this error for tasks/get once it has deleted the task.
  const bool is_deleted = call && call->method == "tasks/get" &&
                          message.error_code == std::to_string(std::to_underlying(mcp::ErrorCode::invalid_params));
  if (!has_outcome && !is_deleted && !mcp::has_terminal_status(message)) return;
  backend.tasks.finish(*task);
  task->is_delivered |= call && (has_outcome || is_deleted);
  // Before revision 2026-07-28 the outcome needs tasks/result, which a client does not send for a failed task.
  if (!has_outcome && !message.failed) return;
  refusals.append_range(task->refusals);
  report = task->call.report;
}

std::string CallOutcome::make_response(const mcp::Message& message, const std::string& text, bool failed) const {
  if (!call) return "";
  const mcp::Pending& pending = call->pending;
  if (task != nullptr && task->call.pending.is_tool_call) {
    if (call->method == "tasks/result") return pending.task_result(call->task_id, text, failed);
    // A task that needs input cannot continue without the server's own message.
    if (call->method == "tasks/get" && (!task->is_running || message.task_status == R"("working")"))
      return pending.task_state(call->task_id, task->is_running, text, failed);
  }
  return failed || !pending.is_tool_call || pending.wants_task ? pending.refusal(text)
                                                               : pending.tool_result(text, false);
}

}  // namespace papc
