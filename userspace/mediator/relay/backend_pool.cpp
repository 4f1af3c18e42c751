#include "mediator/relay/backend_pool.h"

#include <algorithm>

namespace papc {
namespace {

constexpr size_t max_backend_count = 4;
constexpr std::chrono::seconds replica_idle_timeout(60);
// A conversation stays labelled for days while its servers idle, so a spare replica is kept only this long after a tool
// call.
constexpr std::chrono::minutes spare_timeout(10);
constexpr int max_failed_spare_count = 2;
// Between two tool calls. Without it, a server that raises its own label would be replaced indefinitely.
constexpr int max_unprompted_swap_count = 2;

bool is_running_at(const Backend& backend, Label label) {
  return backend.tracker.label() == label && !backend.tracker.status();
}

}  // namespace

BackendPool::BackendPool(const RelayDependencies& deps, Session& session, SessionPlan& plan, const Server& server,
                         OnStderr on_stderr)
    : deps_(deps),
      session_(session),
      server_(server),
      on_stderr_(std::move(on_stderr)),
      primary_(&backends_.emplace_back(deps, session, plan.launched, on_stderr_)),
      first_(plan.launched.compartment),
      min_label_(session.is_nested() ? primary_->tracker.label() : Label()),
      subscriptions_(deps.inspector),
      can_write_(std::ranges::any_of(server.profile.tools,
                                     [](const auto& tool) { return tool.second.effect != Effect::read; })),
      idle_timer_(session.get_error_boundary().make_timer(session.make_step_callback())) {}

Backend* BackendPool::find(CompartmentId id) {
  const auto found = std::ranges::find(backends_, id, [](const Backend& backend) { return backend.tracker.id(); });
  return found == backends_.end() ? nullptr : &*found;
}

void BackendPool::store_handshake(std::string_view initialize, Label label) {
  initialize_ = initialize;
  min_label_ |= label;
}

// The conversation of an abstract-view principal stays unlabelled when its server's label rises.
bool BackendPool::is_replaced_when_labelled() const {
  return server_.profile.restartable && session_.identity().sees_only_abstractions();
}

// A replica can be raised or exit at any time. One that has not served is still returned until remove_unused_backends()
// counts it as failed.
Backend* BackendPool::find_replica(Label label) {
  const auto found = std::ranges::find_if(backends_, [&](const Backend& backend) {
    if (backend.is_retiring) return false;
    return !backend.has_served && backend.launch_label ? backend.launch_label == label : is_running_at(backend, label);
  });
  return found == backends_.end() ? nullptr : &*found;
}

BackendPool::Route BackendPool::route(Label label, bool released) {
  const bool restartable = server_.profile.restartable;
  const bool may_go_higher = !released && !is_replaced_when_labelled();
  if (may_go_higher ||
      (primary_->tracker.label().within(label) && (!released || !restartable || primary_->tracker.label() == label)))
    return {primary_};
  if (!restartable) {
    return {.failure =
                "the server already holds data that the destination may not have, and is not restartable. If its state "
                "is on disk or remote, set \"restartable\": true on it in the policy"};
  }
  if (!min_label_.within(label))
    return {.failure = "the server was started by a compartment that already held that data"};

  Backend* replica = find_replica(label);
  if (replica == nullptr) return start_replica(label);
  if (!replica->is_ready() || !is_running_at(*replica, label)) return {};
  if (!released) {
    subscriptions_.transfer_to_replica(*primary_, *replica);
    replica->has_served = true;
    std::exchange(primary_, replica)->is_retiring = true;
  }
  return {replica};
}

BackendPool::Route BackendPool::start_replica(Label label) {
  if (!launch_error_.empty())
    return {.failure = "a replica of the server did not start: " + std::exchange(launch_error_, {})};
  if (is_starting_) return {};
  if (backends_.size() >= max_backend_count) {
    Backend* oldest = nullptr;
    for (Backend& backend : backends_) {
      if (&backend != primary_ && (oldest == nullptr || backend.last_use_time < oldest->last_use_time))
        oldest = &backend;
    }
    oldest->is_retiring = true;
    oldest->tasks.clear();
    if (oldest->tracker.calls().empty()) idle_timer_->arm_after({});
    return {};
  }
  launch_replica(label, false);
  return {};
}

void BackendPool::launch_replica(Label label, bool is_spare) {
  const Identity& identity = session_.identity();
  is_starting_ = true;
  // The handshake is copied now, since a later one may be above `label`.
  const auto on_launched = [this, label, is_spare,
                            initialize = initialize_](SupervisorClient::Result<ipc::LaunchResult>& launched) {
    is_starting_ = false;
    if (!launched) {
      handle_launch_failure(is_spare, launched.error());
    } else {
      Backend& backend = backends_.emplace_back(deps_, session_, *launched, on_stderr_);
      backend.launch_label = label;
      backend.is_spare = is_spare;
      if (!initialize.empty()) backend.start_handshake(initialize, initialize.contains("\"roots\""));
    }
    session_.step();
  };
  const ipc::LeaseRights lease = deps_.conversations.get_lease(identity.conversation, *identity.principal, label);
  deps_.trackers.launch_compartment(identity.conversation.uid, ipc::Relaunch{primary_->tracker.id(), label, lease},
                                    callback_guard_.guard(session_.get_error_boundary().wrap(on_launched)));
}

// No message waits for a spare, so its failure must not cause a later message to be refused.
void BackendPool::handle_launch_failure(bool is_spare, std::string_view cause) {
  if (is_spare) {
    ++failed_spare_count_;
  } else {
    launch_error_ = cause;
  }
}

void BackendPool::handle_tool_call() {
  last_tool_call_ = deps_.clock.get_monotonic_time();
  unprompted_swap_count_ = 0;
}

// A labelled server's notifications are withheld, so its subscriptions must move without waiting for a client message.
bool BackendPool::should_swap_unprompted() const {
  return is_replaced_when_labelled() && subscriptions_.has_any(*primary_) &&
         unprompted_swap_count_ < max_unprompted_swap_count;
}

// An unlabelled primary needs no spare, since it can receive released calls.
std::optional<Label> BackendPool::get_spare_label() const {
  if (!server_.profile.restartable || failed_spare_count_ >= max_failed_spare_count ||
      primary_->tracker.label().within(min_label_))
    return {};
  const bool in_use = last_tool_call_ && deps_.clock.get_monotonic_time() - *last_tool_call_ < spare_timeout;
  if (!is_replaced_when_labelled()) return in_use && can_write_ ? std::optional(min_label_) : std::nullopt;
  const Label label = session_.caller_label() | min_label_;
  const bool is_needed = (in_use || should_swap_unprompted()) && !primary_->tracker.label().within(label);
  return is_needed ? std::optional(label) : std::nullopt;
}

void BackendPool::prepare_spare() {
  const std::optional<Label> label = get_spare_label();
  if (!label || is_starting_) return;
  if (const Backend* replica = find_replica(*label); replica == nullptr) {
    if (backends_.size() < max_backend_count) launch_replica(*label, true);
  } else if (should_swap_unprompted() && replica->is_ready()) {
    ++unprompted_swap_count_;
    route(*label, false);
    idle_timer_->arm_after({});
  }
}

bool BackendPool::has_conflicting_call(const Backend* backend, bool only_reads) const {
  return std::ranges::any_of(
      backends_, [&](const Backend& other) { return &other != backend && other.has_tool_call(!only_reads); });
}

void BackendPool::retire_others() {
  for (Backend& backend : backends_) backend.is_retiring |= &backend != primary_;
}

void BackendPool::remove_unused_backends() {
  if (backends_.size() == 1) return;
  const auto now = deps_.clock.get_monotonic_time();
  const std::optional<Label> spare = get_spare_label();
  const size_t removed = backends_.remove_if([&](const Backend& backend) {
    if (&backend == primary_) return false;
    const bool has_risen = backend.launch_label && backend.tracker.label() != *backend.launch_label;
    if (!backend.has_served && (backend.has_ended() || has_risen)) {
      handle_launch_failure(backend.is_spare, has_risen ? "it reads labelled data as it starts" : "it exited");
      return true;
    }
    const bool is_idle =
        now - backend.last_use_time >= replica_idle_timeout && !(spare && backend.launch_label == spare);
    const bool unneeded = backend.is_retiring || has_risen || is_idle;
    return backend.calls().empty() && (backend.has_ended() || (unneeded && !backend.tasks.has_undelivered()));
  });
  if (removed > 0) {
    idle_timer_->arm_after({});  // a message may be waiting for a free backend slot
  } else if (!idle_timer_->is_armed()) {
    idle_timer_->arm_after(replica_idle_timeout);
  }
}

}  // namespace papc
