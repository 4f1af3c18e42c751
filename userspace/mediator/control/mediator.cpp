#include "mediator/control/mediator.h"

#include "mediator/control/control_server.h"
#include "mediator/control/handlers.h"

namespace papc {

struct Mediator::Components {
  Loop& loop;
  SupervisorClient& supervisor;
  EnforcementMode mode;
  ActivePolicy active_policy;
  DaemonFacts facts;
  std::string store_directory;

  SystemClock clock{loop};
  KeyedHash hash{store_directory + "/hash.key"};
  Conversations conversations{active_policy.policy(), store_directory};
  Vault vault{store_directory};
  AuditStore audit_store{store_directory};
  AuditWriter audit{audit_store, active_policy, mode};
  LeaseManager leases{clock, active_policy.policy(), conversations, audit, supervisor};
  ExpiryTimer quarantine_expiry{clock, [this](int64_t now) { return vault.quarantine.remove_expired(now); }};
  TrackerRegistry trackers{clock, supervisor};
  mcp::Inspector inspector;
  Worker scan_worker;
  RelayDependencies deps{{{mode, clock, active_policy.policy(), active_policy.decision_engine(), hash, conversations,
                           leases, vault, audit},
                          loop,
                          supervisor,
                          trackers},
                         active_policy,
                         inspector,
                         scan_worker};
  ConnectionList connections;
  Reloader reloader{connections, deps, active_policy, audit_store};
  Dispatcher dispatcher{loop, supervisor, active_policy,
                        make_command_table(deps, audit_store, connections, reloader, facts)};
  std::optional<ControlServer> server;
};

Mediator::Mediator(Loop& loop, SupervisorClient& supervisor, Fd policy_snapshot, Fd listener, DaemonFacts facts,
                   bool is_observing, const Retention& retention)
    : components_(new Components{loop, supervisor, EnforcementMode(is_observing), ActivePolicy(policy_snapshot),
                                 std::move(facts)}) {
  policy_snapshot.reset();
  const Limits& limits = components_->active_policy.policy().limits;
  components_->audit_store.set_user_share(limits.audit_share);
  components_->audit_store.retain(retention);
  components_->server.emplace(loop, std::move(listener), limits, components_->connections,
                              std::bind_front(&Dispatcher::dispatch_request, &components_->dispatcher));
}

Mediator::~Mediator() = default;

}  // namespace papc
