// The MCP tasks of one compartment. The call that created a task stays in flight until the task ends.
#pragma once

#include <chrono>
#include <map>

#include "mediator/relay/call.h"
#include "mediator/session/compartment_tracker.h"

namespace papc {

struct Task {
  Call call;  // that created it
  Clock::TimePoint creation_time;
  bool is_running = true;
  bool is_delivered = false;  // the client has fetched its outcome
  // Set when it ends, since its outcome may be fetched later, and more than once.
  std::vector<Refusal> refusals;
  SourceFiles files_read;
};

class Tasks {
 public:
  // `on_timeout` runs when has_recent_tool_call() may have become false with no message.
  Tasks(CompartmentTracker& tracker, const Clock& clock, ErrorBoundary& boundary, Event::Callback on_timeout);

  // `id` is JSON. `call` is still in flight in the tracker.
  Task& start(std::string_view id, Call call);
  Task* find(std::string_view id);
  // Ends the task's call in the tracker, unless it has ended.
  void finish(Task& task);
  void clear();

  bool has_undelivered() const;
  // A client may abandon a task, so a running one blocks other compartments' calls only until a timeout.
  bool has_recent_tool_call(bool includes_reads) const;

 private:
  CompartmentTracker& tracker_;
  const Clock& clock_;
  std::unique_ptr<Clock::Timer> exclusion_timer_;
  std::map<std::string, Task> tasks_;  // by id_key()
};

}  // namespace papc
