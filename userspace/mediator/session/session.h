// One `papc run` or `papc exec`: a caller, its compartments, and label propagation between them.
#pragma once

#include "mediator/session/client_link.h"
#include "mediator/session/compartment_tracker.h"
#include "mediator/session/gated_sink.h"
#include "mediator/state/user_resources.h"

namespace papc {

// The exit status for a failure of papc itself, as env(1) and timeout(1) use it.
inline constexpr int failure_status = 125;
// The most papc-generated text that is buffered for a peer that is not reading.
inline constexpr size_t max_unread_bytes = 1 << 20;

struct SessionPlan {
  Identity identity;
  CompartmentId parent;  // the compartment that the caller is in, or 0
  ipc::LaunchResult launched;
  // Reports the exit status to the caller, and schedules the session's destruction.
  std::function<void(int status, const std::string& message)> finish;
  ClientLink client_link;
  std::shared_ptr<UserResources> resources;  // if null, the session has no limits
};

// Whether data may be forwarded now (open), must be retried at the next step (wait), or is refused (closed).
struct RaiseStatus {
  enum { open, wait, closed } state;
  std::string explanation;
};

class Session {
 public:
  Session(SessionPlan& plan, const SessionDependencies& deps);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() = default;

  // These, join_project_conversation() and step() do not throw: a failure ends the session.
  void signal(int number);
  void resize(const winsize& size);

  const Identity& identity() const { return identity_; }
  const ClientLink& client_link() const { return client_link_; }
  // Moves a session that has no project into the conversation of its client's project, once that is known.
  void join_project_conversation();
  void follow_policy() { identity_.follow(deps_.policy); }
  // A caller inside a compartment is not a trusted program: all that it writes carries its label.
  bool is_nested() const { return parent_ != CompartmentId{}; }
  // Forwards everything that is ready. Every event handler ends with this call.
  void step();
  Event::Callback make_step_callback() {
    return [this] { step(); };
  }
  ErrorBoundary& get_error_boundary() { return boundary_; }
  // A sink toward the caller or one of the session's compartments.
  GatedSink make_sink(Fd fd);
  // For each Source of the session. May be null.
  StreamOwner* get_stream_owner() const { return reservation_.get_resources(); }

  // Call after reading the payload. Labels only increase, so the result is an upper bound on its label.
  Label caller_label() const;
  // The destination that output to the caller is filtered for.
  Destination get_caller_destination() const;
  // Raises `receiver`, so that it may receive data at `label`.
  RaiseStatus admit_to(CompartmentTracker& receiver, Label label);
  // Raises the conversation, and the caller's compartment if it has one, to receive data at `label` from `sender`.
  RaiseStatus admit_to_caller(CompartmentTracker& sender, Label label);
  // An explanation of refusals, with no item's value in it.
  std::string explain(const CompartmentTracker& refused, std::span<const Refusal> refusals,
                      std::string_view request = {}) const;

 protected:
  virtual void advance() = 0;
  // The memory that the subclass holds for messages, apart from the two sinks below.
  virtual size_t get_buffered_bytes() const = 0;
  virtual void handle_signal(int number) = 0;
  virtual void handle_resize(const winsize&) {}
  bool has_finished() const { return !finish_; }
  void finish(int status, const std::string& message = {});

  const SessionDependencies& deps_;
  ErrorBoundary boundary_;
  UserResources::Reservation reservation_;
  Identity identity_;
  GatedSink to_caller_;
  GatedSink caller_errors_;
  Label stderr_limit_;

 private:
  struct RaiseAttempt {
    bool is_pending = false;
    Label label;
    std::optional<std::string> failure;
  };

  CompartmentTracker& parent() const;
  void move_to_conversation(const std::string& name);
  void wait_for_lease();
  std::string explain_refused_raise(const CompartmentTracker& receiver, Label label, papc_verdict verdict,
                                    const std::string& held_file) const;
  void record_overruled_output(const CompartmentTracker& sender, Label label);
  Situation make_situation(const CompartmentTracker& tracker, std::string_view request = {}) const;

  ClientLink client_link_;
  CompartmentId parent_;
  Label input_label_;
  Label overruled_owners_;  // by record_overruled_output()
  bool is_waiting_for_lease_ = false;
  std::function<void(int, const std::string&)> finish_;
  std::map<CompartmentId, RaiseAttempt> raises_;
  CallbackGuard callback_guard_;
};

}  // namespace papc
