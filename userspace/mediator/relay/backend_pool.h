// The compartments of one MCP session. Most servers have one. A restartable server gets a replica for each label in
// use.
#pragma once

#include <list>

#include "mediator/relay/subscriptions.h"

namespace papc {

class BackendPool {
 public:
  using OnStderr = std::function<void(Backend&, std::string_view)>;

  struct Route {
    Backend* backend = nullptr;  // if this is null and `failure` is empty, retry at the next step
    std::string failure;
  };

  BackendPool(const RelayDependencies& deps, Session& session, SessionPlan& plan, const Server& server,
              OnStderr on_stderr);

  // The backend that receives ordinary messages. Its exit ends the session.
  Backend& primary() { return *primary_; }
  std::list<Backend>& backends() { return backends_; }
  const std::list<Backend>& backends() const { return backends_; }
  Subscriptions& subscriptions() { return subscriptions_; }
  Backend* find(CompartmentId id);
  bool is_first(const Backend& backend) const { return backend.tracker.id() == first_; }

  // Stores the handshake for replicas. `label` is the label that it carries.
  void store_handshake(std::string_view initialize, Label label);
  // Selects the backend for a message at `label`. An ordinary message may go to a higher label; a released one must
  // not.
  Route route(Label label, bool released);
  // Whether a backend other than `backend` has a tool call in flight that could conflict with a new one.
  bool has_conflicting_call(const Backend* backend, bool only_reads) const;
  // Retires all but the primary, since their roots are stale.
  void retire_others();
  // Ends the backends that are no longer needed. No sink may have borrowed their buffers.
  void remove_unused_backends();
  // Starts the replica that the next message is likely to need, to hide its launch latency.
  void prepare_spare();
  void handle_tool_call();

 private:
  Route start_replica(Label label);
  void launch_replica(Label label, bool is_spare);
  void handle_launch_failure(bool is_spare, std::string_view cause);
  Backend* find_replica(Label label);
  bool is_replaced_when_labelled() const;
  bool should_swap_unprompted() const;
  std::optional<Label> get_spare_label() const;

  const RelayDependencies& deps_;
  Session& session_;
  const Server& server_;
  OnStderr on_stderr_;
  std::list<Backend> backends_;
  Backend* primary_;
  CompartmentId first_;
  std::string initialize_;
  Label min_label_;  // of the command and handshake, which each replica receives
  Subscriptions subscriptions_;
  bool can_write_;  // according to the server's profile
  std::optional<Clock::TimePoint> last_tool_call_;
  int failed_spare_count_ = 0;
  int unprompted_swap_count_ = 0;
  bool is_starting_ = false;
  std::string launch_error_;
  std::unique_ptr<Clock::Timer> idle_timer_;
  CallbackGuard callback_guard_;
};

}  // namespace papc
