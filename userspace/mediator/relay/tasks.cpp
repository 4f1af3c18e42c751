#include "mediator/relay/tasks.h"

#include <algorithm>
#include <ranges>

namespace papc {
namespace {

constexpr size_t max_task_count = 4096;
// Below the SDKs' request timeout of 60 s.
constexpr std::chrono::seconds task_exclusion_timeout(30);

}  // namespace

Tasks::Tasks(CompartmentTracker& tracker, const Clock& clock, ErrorBoundary& boundary, Event::Callback on_timeout)
    : tracker_(tracker), clock_(clock), exclusion_timer_(boundary.make_timer(std::move(on_timeout))) {}

Task& Tasks::start(std::string_view id, Call call) {
  const std::string key = mcp::id_key(id);
  auto evicted = tasks_.find(key);
  if (evicted == tasks_.end() && tasks_.size() >= max_task_count) {
    evicted = std::ranges::min_element(tasks_, {}, [](const auto& entry) {
      return std::tuple(entry.second.is_running, !entry.second.is_delivered, entry.second.call.record);
    });
  }
  if (evicted != tasks_.end()) {
    finish(evicted->second);
    tasks_.erase(evicted);
  }
  exclusion_timer_->arm_after(task_exclusion_timeout + std::chrono::milliseconds(10));
  return tasks_.emplace(key, Task{std::move(call), clock_.get_monotonic_time()}).first->second;
}

Task* Tasks::find(std::string_view id) {
  const auto found = id.empty() ? tasks_.end() : tasks_.find(mcp::id_key(id));
  return found == tasks_.end() ? nullptr : &found->second;
}

void Tasks::finish(Task& task) {
  if (!std::exchange(task.is_running, false)) return;
  tracker_.drain_flows();
  tracker_.end_call(task.call.record);
  task.refusals = tracker_.remove_refusals(task.call.record);
  task.files_read = tracker_.files_read();
}

void Tasks::clear() {
  for (Task& task : tasks_ | std::views::values) finish(task);
  tasks_.clear();
}

bool Tasks::has_undelivered() const { return !std::ranges::all_of(tasks_ | std::views::values, &Task::is_delivered); }

bool Tasks::has_recent_tool_call(bool includes_reads) const {
  return std::ranges::any_of(tasks_ | std::views::values, [&](const Task& task) {
    return task.is_running && task.call.pending.is_tool_call && (includes_reads || !task.call.only_reads) &&
           clock_.get_monotonic_time() - task.creation_time < task_exclusion_timeout;
  });
}

}  // namespace papc
