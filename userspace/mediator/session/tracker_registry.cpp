#include "mediator/session/tracker_registry.h"

#include <ranges>

#include "mediator/session/compartment_tracker.h"
#include "mediator/state/descriptor_closer.h"

namespace papc {
namespace {

// The longest delay before a flow is recorded, if no message follows it.
constexpr std::chrono::milliseconds flow_interval(25);

}  // namespace

TrackerRegistry::TrackerRegistry(Clock& clock, SupervisorClient& supervisor)
    : supervisor_(supervisor), flow_timer_(clock.make_timer([this] { handle_timeout(); })) {
  supervisor.set_listener({
      .on_flow = callback_guard_.guard([this](const Flow& flow) { handle_flow(flow); }),
      .on_flows_lost = callback_guard_.guard([this](CompartmentId id, uint64_t count) {
        if (CompartmentTracker* tracker = find(id)) tracker->add_lost_flows(count);
      }),
      .on_flows_ready = callback_guard_.guard([this] { collect_flows(std::nullopt); }),
      .on_exit = callback_guard_.guard([this](CompartmentId id, int status, const std::string& reason) {
        if (CompartmentTracker* tracker = find(id)) tracker->handle_exit(status, reason);
      }),
  });
}

SupervisorClient::Handler<ipc::LaunchResult> TrackerRegistry::make_launch_handler(uid_t uid, LaunchHandler handler) {
  return callback_guard_.guard(
      [this, uid, on_result = std::move(handler)](SupervisorClient::Result<ipc::LaunchResult> result) {
        const CompartmentId id = result ? result->compartment : CompartmentId{};
        on_result(result);
        if (result) {
          for (Fd& unused : result->client_streams) DescriptorCloser::close(uid, std::move(unused));
        }
        if (id != CompartmentId{} && find(id) == nullptr) supervisor_.send_request(uid, ipc::ReleaseCompartment{id});
      });
}

void TrackerRegistry::add(CompartmentTracker& tracker) {
  trackers_[tracker.id()] = &tracker;
  ++tracker_counts_[tracker.get_uid()];
  if (!flow_timer_->is_armed()) flow_timer_->arm_after(flow_interval);
}

void TrackerRegistry::remove(const CompartmentTracker& tracker) {
  trackers_.erase(tracker.id());
  if (--tracker_counts_[tracker.get_uid()] == 0) tracker_counts_.erase(tracker.get_uid());
}

CompartmentTracker* TrackerRegistry::find(CompartmentId id) const {
  const auto found = trackers_.find(id);
  return found == trackers_.end() ? nullptr : found->second;
}

void TrackerRegistry::handle_flow(const Flow& flow) {
  CompartmentTracker* tracker = find(flow.compartment);
  if (tracker == nullptr || flow.reporter_uid.value_or(tracker->get_uid()) != tracker->get_uid()) return;
  if (with_new_flows_.empty() || with_new_flows_.back() != flow.compartment)
    with_new_flows_.push_back(flow.compartment);
  tracker->handle_flow(flow);
}

void TrackerRegistry::collect_flows(std::optional<uid_t> uid) {
  if (uid) supervisor_.drain_worker_flows(*uid);
  supervisor_.drain_kernel_flows();
  for (const CompartmentId id : std::exchange(with_new_flows_, {})) {
    if (CompartmentTracker* tracker = find(id)) tracker->record_flows();
  }
}

void TrackerRegistry::collect_all_flows() {
  for (const uid_t uid : tracker_counts_ | std::views::keys) supervisor_.drain_worker_flows(uid);
  collect_flows(std::nullopt);
}

void TrackerRegistry::handle_timeout() {
  collect_all_flows();
  for (CompartmentTracker* tracker : trackers_ | std::views::values) tracker->record_gap();
  if (!trackers_.empty()) flow_timer_->arm_after(flow_interval);
}

}  // namespace papc
