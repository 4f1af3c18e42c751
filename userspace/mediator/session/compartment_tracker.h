// The mediator's state for one compartment: its label, its flows, and the calls that they are attributed to.
#pragma once

#include <atomic>
#include <optional>
#include <unordered_map>

#include "mediation/explanation.h"
#include "mediator/session/error_boundary.h"
#include "mediator/session/opened_paths.h"
#include "mediator/session/redactions.h"
#include "mediator/session/tracker_registry.h"

namespace papc {

class CompartmentTracker {
 public:
  using RaiseHandler = std::function<void(papc_verdict verdict, const std::string& held_file)>;

  // `on_change` runs from the event loop after an exit or a raise, and when new refusals are ready. `boundary` fails if
  // the supervisor can no longer manage the compartment.
  CompartmentTracker(const SessionDependencies& deps, ErrorBoundary& boundary, Identity identity, CompartmentId id,
                     Event::Callback on_change);
  CompartmentTracker(const CompartmentTracker&) = delete;
  CompartmentTracker& operator=(const CompartmentTracker&) = delete;
  // Ends the compartment.
  ~CompartmentTracker();

  CompartmentId id() const { return id_; }
  const Identity& identity() const { return identity_; }
  uid_t get_uid() const { return identity_.conversation.uid; }
  // Call after reading the payload. Labels only increase, so the result is an upper bound on its label.
  Label label() const { return Label(std::atomic_ref(state_.label).load()); }
  Label ceiling() const { return Label(papc_rights_of(&state_).ceiling); }
  Label cap() const { return deps_.mode.get_effective_limit(Label(READ_ONCE(state_.cap))); }
  const std::optional<int>& status() const { return status_; }
  // For each owner, the file or peer that raised the compartment.
  const Sources& sources() const { return sources_; }
  // The traits of the paths and peers that it has read: at any time, and during calls.
  uint32_t traits() const { return traits_; }
  uint32_t traits_in_calls() const { return traits_in_calls_; }
  // The files that it has read since no call was in flight, apart from those that record_redaction() has taken.
  const SourceFiles& files_read() const { return files_read_; }
  // Records that a text from files_read() or `files` is about to be shown with parts withheld. drain_flows() returns
  // false until each file has been identified.
  void record_redaction(SourceFiles files);
  bool is_resolving_files() const { return !unresolved_paths_.empty(); }
  // Covers the flows drained so far. The worker accounts for the reads that were not reported.
  bool may_have_opened(std::string_view path) const;
  Record record(RecordKind kind) const;

  void raise(Label by, RaiseHandler on_done);
  void signal(int number);
  // Looks `path` up with its caller's credentials. If that fails, the result's path is empty.
  // `on_done` runs even after the tracker is destroyed, so the caller must guard it and wrap it in the boundary.
  void resolve_path(const std::string& path, std::function<void(ipc::ResolvedPath)> on_done);
  // Moves it to another conversation of its user, and applies that conversation's lease.
  void set_conversation(const ConversationKey& key);
  void follow_policy() { identity_.follow(deps_.policy); }

  // The latest of the calls in flight.
  std::vector<int64_t> calls() const;
  void begin_call(int64_t call);
  void end_call(int64_t call);
  // Records all flows reported so far. Returns false while a held-file or path lookup is pending, or the session has
  // failed.
  bool drain_flows();
  // Removes and returns the refusals that arose during `call`, or with 0, outside any.
  std::vector<Refusal> remove_refusals(int64_t call);

  // For the TrackerRegistry. These do not throw.
  void handle_flow(const Flow& flow);
  void add_lost_flows(uint64_t count) { dropped_flow_count_ += count; }
  void record_flows();
  void record_gap();
  void handle_exit(int status, const std::string& reason);

 private:
  // `handler` runs inside the boundary, and not once the tracker is destroyed.
  template <typename Request, typename Handler>
  void send_request(Request request, Handler handler) {
    deps_.supervisor.send_request(get_uid(), std::move(request),
                                  callback_guard_.guard(boundary_.wrap(std::move(handler))));
  }

  // Counts the flows that never reached add_flow().
  uint64_t count_lost_flows() const { return READ_ONCE(state_.lost_flows) + dropped_flow_count_; }
  void add_flow(const Flow& flow);
  void append_flow_records();
  void append_gap_record();
  void record_raise(Label from, Label by, const std::string& cause, papc_verdict overruled = PAPC_ALLOW);
  void reset_connections();
  void resolve_next_file();
  void add_refusal(const Flow& flow);
  void find_held_file(std::function<void(const std::string&)> on_done);

  const SessionDependencies& deps_;
  Identity identity_;
  CompartmentId id_;
  const papc_compartment& state_;
  ErrorBoundary& boundary_;
  std::unique_ptr<Clock::Timer> change_timer_;
  std::optional<int> status_;
  std::vector<int64_t> calls_;
  Sources sources_;
  std::vector<Refusal> refusals_;
  std::string last_written_;
  SourceFiles files_read_;
  std::vector<std::string> unresolved_paths_;  // of redacted files; the last is being resolved
  OpenedPaths opened_;
  uint32_t traits_ = 0;
  uint32_t traits_in_calls_ = 0;
  std::vector<Record> pending_records_;
  std::unordered_map<std::string, size_t> record_indexes_;  // indexes into pending_records_
  bool has_responded_ = false;
  size_t held_file_lookup_count_ = 0;
  uint64_t seen_worker_flow_count_ = 0;
  uint64_t dropped_flow_count_ = 0;
  uint64_t unsaved_flow_count_ = 0;
  uint64_t reported_gap_count_ = 0;
  CallbackGuard callback_guard_;
};

}  // namespace papc
