#include "mediator/session/compartment_tracker.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

constexpr size_t max_refusal_count = 64;
constexpr size_t max_read_path_count = 256;
// A flow record refers to at most this many of the calls in flight, the latest ones.
constexpr size_t max_flow_call_count = 256;

void warn_if_failed(const SupervisorClient::Result<ipc::Acknowledgement>& result) {
  if (!result) spdlog::warn("{}", result.error());
}

}  // namespace

CompartmentTracker::CompartmentTracker(const SessionDependencies& deps, ErrorBoundary& boundary, Identity identity,
                                       CompartmentId id, Event::Callback on_change)
    : deps_(deps),
      identity_(std::move(identity)),
      id_(id),
      state_(deps.supervisor.get_state(id)),
      boundary_(boundary),
      change_timer_(boundary.make_timer(std::move(on_change))) {
  deps_.audit.append(record(RecordKind::launch));
  deps_.trackers.add(*this);
  deps_.leases.attach_compartment(id_, identity_, [this](const auto& result) {
    if (!result && !status_) boundary_.fail("the compartment's lease could not be applied: " + result.error());
  });
}

CompartmentTracker::~CompartmentTracker() {
  boundary_.run([this] {
    drain_flows();
    append_gap_record();
    Record end = record(RecordKind::exit);
    end.operation = status_ ? "status " + std::to_string(*status_) : "ended by papc";
    deps_.audit.append(std::move(end));
  });
  deps_.leases.detach_compartment(id_);
  deps_.trackers.remove(*this);
  deps_.supervisor.send_request(get_uid(), ipc::ReleaseCompartment{id_});
}

Record CompartmentTracker::record(RecordKind kind) const {
  Record record = identity_.record(kind);
  record.compartment = std::to_underlying(id_);
  record.label = deps_.policy.join(label(), ",");
  return record;
}

bool CompartmentTracker::may_have_opened(std::string_view path) const {
  return count_lost_flows() != 0 || opened_.may_have_any_within(path);
}

void CompartmentTracker::raise(Label by, RaiseHandler on_done) {
  const auto on_response = [this, by, from = label(),
                            then = std::move(on_done)](const SupervisorClient::Result<ipc::RaiseResult>& result) {
    // If the worker was killed, its exits are reported next, and their reason must reach the caller first.
    if (!result) return deps_.loop.defer(callback_guard_.guard(boundary_.wrap([then] { then(PAPC_UNPLACED, ""); })));
    if (result->is_raised) {
      record_raise(from, by, "", result->verdict);
      return then(PAPC_ALLOW, "");
    }
    if (result->verdict == PAPC_HELD) return find_held_file([then](const std::string& file) { then(PAPC_HELD, file); });
    then(result->verdict, "");
  };
  send_request(ipc::RaiseLabel{id_, by}, on_response);
}

void CompartmentTracker::set_conversation(const ConversationKey& key) {
  identity_.conversation = key;
  deps_.leases.renew_lease(id_);
}

void CompartmentTracker::signal(int number) { deps_.supervisor.send_request(get_uid(), ipc::SendSignal{id_, number}); }

void CompartmentTracker::resolve_path(const std::string& path, std::function<void(ipc::ResolvedPath)> on_done) {
  deps_.supervisor.send_request(get_uid(), ipc::ResolvePath{id_, path},
                                [then = std::move(on_done)](SupervisorClient::Result<ipc::ResolvedPath> result) {
                                  then(std::move(result).value_or(ipc::ResolvedPath{.content_hash = "unknown"}));
                                });
}

std::vector<int64_t> CompartmentTracker::calls() const {
  return {calls_.end() - static_cast<ptrdiff_t>(std::min(calls_.size(), max_flow_call_count)), calls_.end()};
}

void CompartmentTracker::begin_call(int64_t call) {
  drain_flows();
  if (calls_.empty()) files_read_ = {};
  calls_.push_back(call);
  deps_.supervisor.advance_call_counter(id_);
}

void CompartmentTracker::end_call(int64_t call) {
  if (!std::exchange(has_responded_, true))
    deps_.supervisor.send_request(get_uid(), ipc::UnmaskFiles{id_}, warn_if_failed);
  std::erase(calls_, call);
  deps_.supervisor.advance_call_counter(id_);
}

bool CompartmentTracker::drain_flows() {
  const uint64_t sent = std::atomic_ref(state_.sent_flows).load();
  const bool has_worker_flows =
      std::exchange(seen_worker_flow_count_, sent) != sent || std::atomic_ref(state_.has_delegation).load() != 0;
  deps_.trackers.collect_flows(has_worker_flows ? std::optional(get_uid()) : std::nullopt);
  return !boundary_.has_failed() && held_file_lookup_count_ == 0 && !is_resolving_files();
}

void CompartmentTracker::record_redaction(SourceFiles files) {
  files.merge(std::exchange(files_read_, {}));
  Redactions redactions(deps_.vault.redactions, deps_.hash, identity_.conversation);
  if (files.is_incomplete || count_lost_flows() != 0 || READ_ONCE(state_.has_unreported_reads) != 0)
    redactions.add_unknown_file();
  for (const std::string& path : files.paths) redactions.add_path(path);
  const bool was_idle = unresolved_paths_.empty();
  unresolved_paths_.insert_range(unresolved_paths_.begin(), files.paths | std::views::filter(is_absolute_path));
  if (was_idle && !unresolved_paths_.empty()) resolve_next_file();
}

// Each lookup forks a helper, so they run one at a time.
void CompartmentTracker::resolve_next_file() {
  resolve_path(unresolved_paths_.back(), callback_guard_.guard(boundary_.wrap([this](const ipc::ResolvedPath& file) {
    try {
      Redactions(deps_.vault.redactions, deps_.hash, identity_.conversation).add_file(file);
    } catch (const Error& error) {
      spdlog::warn("a redacted file is recorded by its path alone: {}", error.what());
    }
    unresolved_paths_.pop_back();
    if (!unresolved_paths_.empty()) return resolve_next_file();
    change_timer_->arm_after({});
  })));
}

std::vector<Refusal> CompartmentTracker::remove_refusals(int64_t call) {
  std::vector<Refusal> removed;
  std::erase_if(refusals_, [&](Refusal& refusal) {
    if (call == 0 ? !refusal.calls.empty() : std::erase(refusal.calls, call) == 0) return false;
    removed.push_back(refusal);
    return refusal.calls.empty();
  });
  return removed;
}

void CompartmentTracker::handle_flow(const Flow& flow) {
  boundary_.run([&] { add_flow(flow); });
}

void CompartmentTracker::record_flows() {
  boundary_.run([this] { append_flow_records(); });
}

void CompartmentTracker::record_gap() {
  boundary_.run([this] { append_gap_record(); });
}

void CompartmentTracker::add_flow(const Flow& flow) {
  const bool is_performed = flow.verdict == PAPC_ALLOW || flow.let_through;
  is_performed ? opened_.add(flow.object, flow.op == PAPC_OP_RENAME) : add_refusal(flow);
  if (is_performed && (flow.op == PAPC_OP_WRITE || flow.op == PAPC_OP_CREATE)) last_written_ = flow.object;
  if (is_performed && !papc_is_change(flow.op)) {
    traits_ |= flow.traits;
    if (!calls_.empty()) traits_in_calls_ |= flow.traits;
    if (flow.op == PAPC_OP_READ) {
      if (files_read_.paths.size() < max_read_path_count) files_read_.paths.insert(flow.object);
      files_read_.is_incomplete |= !files_read_.paths.contains(flow.object);
    }
  }
  if (!flow.raise_only && flow.is_audited) {
    const auto [seen, is_new] = record_indexes_.emplace(
        fmt::format("{} {} {} {}{}", +flow.op, +flow.verdict, flow.source.size(), flow.source, flow.object),
        pending_records_.size());
    if (is_new) {
      Record& entry = pending_records_.emplace_back(record(RecordKind::flow));
      entry.refused = !is_performed;
      if (flow.let_through) entry.would = "refuse";
      entry.pid = flow.pid;
      entry.label = deps_.policy.join(flow.label, ",");
      entry.object_label = deps_.policy.join(flow.object_label, ",");
      entry.reason = name_of(flow.verdict);
      entry.operation = verb_of(flow.op);
      entry.object = flow.object;
      entry.process = flow.process;
      entry.source = flow.source;
      if (!flow.source.empty()) entry.source_label = deps_.policy.join(flow.source_label, ",");
    } else {
      ++pending_records_[seen->second].count;
    }
  }
  if (!flow.raised) return;
  for (const std::string& owner : deps_.policy.names(flow.object_label - flow.label)) {
    sources_.emplace(owner, fmt::format("{}, on the server \"{}\"",
                                        printable(deps_.decision_engine.without_items(flow.object)), identity_.server));
  }
  record_raise(flow.label, flow.object_label, flow.object);
  change_timer_->arm_after({});
}

// An empty `cause` means that a message from the conversation caused the raise.
void CompartmentTracker::record_raise(Label from, Label by, const std::string& cause, papc_verdict overruled) {
  Record& entry = pending_records_.emplace_back(record(RecordKind::raise));
  entry.label = deps_.policy.join(from | by, ",");
  entry.object_label = deps_.policy.join(by - from, ",");
  entry.operation = "server";
  entry.object = cause;
  entry.reason = name_of(overruled);
  if (overruled != PAPC_ALLOW) entry.would = "refuse";
  if (cause.empty()) append_flow_records();
  reset_connections();
}

void CompartmentTracker::reset_connections() {
  if (std::atomic_ref(state_.connected).load() == 0) return;
  deps_.supervisor.send_request(get_uid(), ipc::ResetConnections{id_}, warn_if_failed);
}

void CompartmentTracker::add_refusal(const Flow& flow) {
  if (refusals_.size() == max_refusal_count) {
    const auto minor = std::ranges::find(refusals_, false, &Refusal::concerns_a_label);
    refusals_.erase(minor == refusals_.end() ? refusals_.begin() : minor);
  }
  refusals_.push_back({flow, flow.verdict == PAPC_HELD ? last_written_ : "", calls(), calls_.size() > 1});
  if (flow.verdict != PAPC_HELD) return change_timer_->arm_after({});
  if (held_file_lookup_count_ > 0) return;
  ++held_file_lookup_count_;
  find_held_file([this](const std::string& file) {
    --held_file_lookup_count_;
    for (Refusal& refusal : refusals_) {
      if (refusal.flow.verdict == PAPC_HELD) refusal.held_file = file;
    }
    change_timer_->arm_after({});
  });
}

// If the file has since been closed, the last one opened for writing is the likeliest.
void CompartmentTracker::find_held_file(std::function<void(const std::string&)> on_done) {
  const auto on_response = [this, then = std::move(on_done)](const SupervisorClient::Result<ipc::HeldFile>& held) {
    then(held && !held->path.empty() ? held->path : last_written_);
  };
  send_request(ipc::FindHeldFile{id_}, on_response);
}

void CompartmentTracker::append_flow_records() {
  record_indexes_.clear();
  for (Record& entry : std::exchange(pending_records_, {})) {
    const uint64_t count = entry.count;
    entry.calls = calls();
    if (deps_.audit.append(std::move(entry)) == 0) unsaved_flow_count_ += count;
  }
}

void CompartmentTracker::append_gap_record() {
  const uint64_t lost_count = count_lost_flows() + unsaved_flow_count_;
  if (lost_count == reported_gap_count_) return;
  Record gap = record(RecordKind::gap);
  gap.count = lost_count - reported_gap_count_;
  if (deps_.audit.append(std::move(gap)) != 0) reported_gap_count_ = lost_count;
}

void CompartmentTracker::handle_exit(int status, const std::string& reason) {
  status_ = status;
  if (!reason.empty()) return boundary_.fail(reason);
  change_timer_->arm_after({});
}

}  // namespace papc
