// Changes a conversation's label and lease terms, and applies the resulting lease to its compartments.
//
// A lease is applied by an asynchronous SetLease request, and is pending until the response. Whatever depends on the
// new lease must wait for that: see is_pending() and wait_until_applied().
#pragma once

#include <set>

#include "base/callback_guard.h"
#include "mediator/state/audit_writer.h"
#include "mediator/state/conversations.h"
#include "mediator/state/expiry_timer.h"
#include "mediator/state/identity.h"
#include "mediator/state/supervisor_client.h"

namespace papc {

class LeaseManager {
 public:
  // Runs when a SetLease request completes. After a failure the compartment has been sent SIGKILL.
  using OnApplied = std::function<void(const SupervisorClient::Result<ipc::Acknowledgement>&)>;

  LeaseManager(Clock& clock, const Policy& policy, Conversations& conversations, AuditWriter& audit,
               SupervisorClient& supervisor);

  // These throw if the store cannot be written. `cause` supplies the audit record's identity fields.
  void raise_conversation(const ConversationKey& key, Label by, const Sources& sources, Record cause);
  // With `seconds` 0, the term does not expire.
  void set_term(const ConversationKey& key, LeaseTerm term, int64_t seconds, Record cause);
  void remove_term(const ConversationKey& key, const std::string& owner, const std::string& cause);

  // `identity` must stay valid until detach_compartment().
  void attach_compartment(CompartmentId compartment, const Identity& identity, OnApplied on_applied);
  void detach_compartment(CompartmentId compartment) { holders_.erase(compartment); }
  // Recomputes the lease, and sends it only if it has changed. Returns whether it has.
  bool renew_lease(CompartmentId compartment, bool may_add_clearance = true);

  // Whether any compartment of the conversation has an unacknowledged SetLease request.
  bool is_pending(const ConversationKey& key) const;
  // `on_done` runs once the requests that are pending now have completed. With none, it runs inside this call.
  void wait_until_applied(const ConversationKey& key, std::function<void()> on_done);
  void wait_until_applied(const std::set<CompartmentId>& compartments, std::function<void()> on_done);

 private:
  struct Holder {
    const Identity* identity;
    ipc::LeaseRights lease;  // the last one sent
    OnApplied on_applied;
  };
  struct Waiter {
    size_t request_count = 0;
    std::function<void()> on_done;
  };
  struct PendingRequest {
    CompartmentId compartment;
    ConversationKey conversation;
    std::vector<std::shared_ptr<Waiter>> waiters;
  };

  void renew_leases(const ConversationKey& key);
  void handle_response(uint64_t request_id, bool denies_traits,
                       const SupervisorClient::Result<ipc::Acknowledgement>& result);
  void complete_request(uint64_t request_id, const SupervisorClient::Result<ipc::Acknowledgement>& result);
  void add_waiter(const std::function<bool(const PendingRequest&)>& matches, std::function<void()> on_done);
  int64_t remove_expired_terms(int64_t now);

  const Clock& clock_;
  const Policy& policy_;
  Conversations& conversations_;
  AuditWriter& audit_;
  SupervisorClient& supervisor_;
  std::map<CompartmentId, Holder> holders_;
  std::map<uint64_t, PendingRequest> pending_requests_;  // by request id
  uint64_t last_request_id_ = 0;
  CallbackGuard callback_guard_;
  ExpiryTimer expiry_timer_;
};

}  // namespace papc
