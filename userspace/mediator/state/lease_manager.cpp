#include "mediator/state/lease_manager.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <ranges>

#include "base/error.h"

namespace papc {

LeaseManager::LeaseManager(Clock& clock, const Policy& policy, Conversations& conversations, AuditWriter& audit,
                           SupervisorClient& supervisor)
    : clock_(clock),
      policy_(policy),
      conversations_(conversations),
      audit_(audit),
      supervisor_(supervisor),
      expiry_timer_(clock, [this](int64_t now) { return remove_expired_terms(now); }) {}

void LeaseManager::raise_conversation(const ConversationKey& key, Label by, const Sources& sources, Record cause) {
  const Label gained = by - conversations_.at(key).label;
  if (gained.empty()) return;
  conversations_.raise(key, by, sources);
  cause.kind = RecordKind::raise;
  cause.operation = "conversation";
  cause.label = policy_.join(conversations_.at(key).label, ",");
  cause.object_label = policy_.join(gained, ",");
  audit_.append(std::move(cause));
  if (conversations_.at(key).is_narrowed()) renew_leases(key);
}

void LeaseManager::set_term(const ConversationKey& key, LeaseTerm term, int64_t seconds, Record cause) {
  const double now = clock_.get_unix_time().count();
  term.since = static_cast<int64_t>(now);
  term.until = seconds == 0 ? 0 : static_cast<int64_t>(std::ceil(now)) + seconds;
  cause.kind = RecordKind::lease;
  cause.operation = term.owner.empty() ? "narrow" : "grant";
  cause.object_label = term.owner;
  cause.reason = term.cause;
  if (audit_.append(std::move(cause)) == 0) throw Error(audit_.describe_failure());
  conversations_.set_term(key, term);
  renew_leases(key);
  expiry_timer_.reschedule();
}

void LeaseManager::remove_term(const ConversationKey& key, const std::string& owner, const std::string& cause) {
  conversations_.remove_term(key, owner);
  renew_leases(key);
  audit_.append({.kind = RecordKind::lease,
                 .uid = key.uid,
                 .conversation = key.name,
                 .object_label = owner,
                 .reason = cause,
                 .operation = "restore"});
}

int64_t LeaseManager::remove_expired_terms(int64_t now) {
  int64_t next_deadline = 0;
  std::vector<std::pair<ConversationKey, std::string>> expired;
  for (const auto& [key, conversation] : conversations_.stored()) {
    for (const auto& [owner, term] : conversation.terms) {
      if (term.until > now) {
        next_deadline = next_deadline == 0 ? term.until : std::min(next_deadline, term.until);
      } else if (term.until != 0) {
        expired.emplace_back(key, owner);
      }
    }
  }
  for (const auto& [key, owner] : expired) remove_term(key, owner, "its time was up");
  return next_deadline;
}

void LeaseManager::attach_compartment(CompartmentId compartment, const Identity& identity, OnApplied on_applied) {
  const papc_compartment& state = supervisor_.get_state(compartment);
  const ipc::LeaseRights initial{Label(READ_ONCE(state.clearance)), static_cast<uint32_t>(READ_ONCE(state.denied))};
  holders_.insert_or_assign(compartment, Holder{&identity, initial, std::move(on_applied)});
  // The terms may have changed while the launch request was in flight.
  renew_lease(compartment);
}

void LeaseManager::renew_leases(const ConversationKey& key) {
  for (const auto& [compartment, holder] : holders_) {
    if (holder.identity->conversation == key) renew_lease(compartment);
  }
}

bool LeaseManager::renew_lease(CompartmentId compartment, bool may_add_clearance) {
  Holder& holder = holders_.at(compartment);
  const ConversationKey& key = holder.identity->conversation;
  // The compartment may have moved to another conversation since its last request.
  for (PendingRequest& request : pending_requests_ | std::views::values) {
    if (request.compartment == compartment) request.conversation = key;
  }
  const Label label(READ_ONCE(supervisor_.get_state(compartment).label));
  ipc::LeaseRights lease = conversations_.get_lease(key, *holder.identity->principal, label);
  if (!may_add_clearance) lease.clearance = lease.clearance & holder.lease.clearance;
  if (lease.clearance == holder.lease.clearance && lease.denied_traits == holder.lease.denied_traits) return false;

  holder.lease = lease;
  const uint64_t request_id = ++last_request_id_;
  pending_requests_.emplace(request_id, PendingRequest{compartment, key});
  supervisor_.send_request(key.uid, ipc::SetLease{compartment, lease},
                           callback_guard_.guard([this, request_id, lease](const auto& result) {
                             handle_response(request_id, lease.denied_traits != 0, result);
                           }));
  return true;
}

void LeaseManager::handle_response(uint64_t request_id, bool denies_traits,
                                   const SupervisorClient::Result<ipc::Acknowledgement>& result) {
  const PendingRequest& request = pending_requests_.at(request_id);
  const auto on_follow_up = callback_guard_.guard([this, request_id, result](const auto& follow_up) {
    if (result && !follow_up) spdlog::warn("{}", follow_up.error());
    complete_request(request_id, result);
  });
  if (!result) {
    supervisor_.send_request(request.conversation.uid, ipc::SendSignal{request.compartment, SIGKILL}, on_follow_up);
  } else if (denies_traits && holders_.contains(request.compartment) &&
             READ_ONCE(supervisor_.get_state(request.compartment).connected) != 0) {
    // `connected` is read after the response, since a connect can succeed until the lease is applied.
    supervisor_.send_request(request.conversation.uid, ipc::ResetConnections{request.compartment}, on_follow_up);
  } else {
    complete_request(request_id, result);
  }
}

void LeaseManager::complete_request(uint64_t request_id, const SupervisorClient::Result<ipc::Acknowledgement>& result) {
  const PendingRequest request = std::move(pending_requests_.extract(request_id).mapped());
  if (const auto holder = holders_.find(request.compartment); holder != holders_.end())
    holder->second.on_applied(result);
  for (const auto& waiter : request.waiters) {
    if (--waiter->request_count == 0) waiter->on_done();
  }
}

bool LeaseManager::is_pending(const ConversationKey& key) const {
  return std::ranges::contains(pending_requests_ | std::views::values, key, &PendingRequest::conversation);
}

void LeaseManager::add_waiter(const std::function<bool(const PendingRequest&)>& matches,
                              std::function<void()> on_done) {
  const auto waiter = std::make_shared<Waiter>(0, std::move(on_done));
  for (PendingRequest& request : pending_requests_ | std::views::values) {
    if (!matches(request)) continue;
    request.waiters.push_back(waiter);
    ++waiter->request_count;
  }
  if (waiter->request_count == 0) waiter->on_done();
}

void LeaseManager::wait_until_applied(const ConversationKey& key, std::function<void()> on_done) {
  add_waiter([&](const PendingRequest& request) { return request.conversation == key; }, std::move(on_done));
}

void LeaseManager::wait_until_applied(const std::set<CompartmentId>& compartments, std::function<void()> on_done) {
  add_waiter([&](const PendingRequest& request) { return compartments.contains(request.compartment); },
             std::move(on_done));
}

}  // namespace papc
