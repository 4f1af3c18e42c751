// The mediator's entry point. It constructs the other components, and serves the control socket while the loop runs.
#pragma once

#include <memory>
#include <string>

#include "audit/archive.h"
#include "base/loop.h"
#include "mediator/state/enforcement_mode.h"
#include "mediator/state/supervisor_client.h"
#include "policy/model/limits_text.h"

namespace papc {

// What `papc status` reports about the supervisor.
struct DaemonFacts {
  std::string engine;
  std::string engine_reason;
  pid_t supervisor_pid = 0;
  DefaultLimits default_limits{};
};

class Mediator {
 public:
  // `loop` and `supervisor` must outlive it. The store is the root directory.
  Mediator(Loop& loop, SupervisorClient& supervisor, Fd policy_snapshot, Fd listener, DaemonFacts facts,
           bool is_observing, const Retention& retention);
  Mediator(const Mediator&) = delete;
  Mediator& operator=(const Mediator&) = delete;
  // Ends every session, and saves the audit.
  ~Mediator();

 private:
  struct Components;
  std::unique_ptr<Components> components_;
};

}  // namespace papc
