// The running CompartmentTrackers. Dispatches the supervisor's flows and exits to them.
#pragma once

#include <map>
#include <optional>

#include "base/callback_guard.h"
#include "mediator/state/clock.h"
#include "mediator/state/supervisor_client.h"

namespace papc {

class CompartmentTracker;

class TrackerRegistry {
 public:
  using LaunchHandler = std::function<void(SupervisorClient::Result<ipc::LaunchResult>&)>;

  // Becomes the listener of `supervisor`.
  TrackerRegistry(Clock& clock, SupervisorClient& supervisor);
  TrackerRegistry(const TrackerRegistry&) = delete;
  TrackerRegistry& operator=(const TrackerRegistry&) = delete;

  // Sends an ipc::Launch or ipc::Relaunch. The compartment is released unless `handler` creates a tracker for it.
  template <typename Request>
  void launch_compartment(uid_t uid, Request request, LaunchHandler handler) {
    supervisor_.send_request(uid, std::move(request), make_launch_handler(uid, std::move(handler)));
  }

  void add(CompartmentTracker& tracker);
  void remove(const CompartmentTracker& tracker);
  CompartmentTracker* find(CompartmentId id) const;
  const std::map<CompartmentId, CompartmentTracker*>& get_all() const { return trackers_; }

  // Records the flows that the kernel has reported, and those of the worker for `uid`, which costs a system call.
  void collect_flows(std::optional<uid_t> uid);
  // Likewise for the workers of all users that have a compartment.
  void collect_all_flows();

 private:
  SupervisorClient::Handler<ipc::LaunchResult> make_launch_handler(uid_t uid, LaunchHandler handler);
  void handle_flow(const Flow& flow);
  void handle_timeout();

  SupervisorClient& supervisor_;
  std::map<CompartmentId, CompartmentTracker*> trackers_;
  std::map<uid_t, size_t> tracker_counts_;
  std::vector<CompartmentId> with_new_flows_;
  std::unique_ptr<Clock::Timer> flow_timer_;
  CallbackGuard callback_guard_;
};

}  // namespace papc
