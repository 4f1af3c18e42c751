// The handlers of the control commands. command_table.cpp binds their dependencies.
#pragma once

#include "audit/store.h"
#include "mediator/control/caller_resolver.h"
#include "mediator/control/mediator.h"
#include "mediator/control/reloader.h"

namespace papc {

// Each referenced object outlives the table.
std::vector<ControlCommand> make_command_table(const RelayDependencies& deps, AuditStore& audit_store,
                                               ConnectionList& connections, Reloader& reloader,
                                               const DaemonFacts& facts);

// Sends `responses` and finishes, once the compartments of `conversation` have acknowledged their leases.
void finish_when_applied(Connection& connection, LeaseManager& leases, const ConversationKey& conversation,
                         std::vector<nlohmann::json> responses);

// launching.cpp
void handle_launch(const ControlRequest& request, const RelayDependencies& deps, const ConnectionList& connections);

// messaging.cpp
void handle_send_text(const ControlRequest& request, const TransferDependencies& deps, const CallerResolver& resolver);
void handle_mailbox_receive(const ControlRequest& request, const TransferDependencies& deps,
                            const CallerResolver& resolver);

// approvals.cpp
void handle_quarantine_list(const ControlRequest& request, const Policy& policy, QuarantineStore& quarantine);
void handle_quarantine_review(const ControlRequest& request, const Policy& policy, QuarantineStore& quarantine,
                              AuditWriter& audit);
void handle_grant(const ControlRequest& request, const Policy& policy, const Conversations& conversations,
                  LeaseManager& leases);
void handle_lease_list(const ControlRequest& request, const Policy& policy, const Conversations& conversations);
void handle_lease_restore(const ControlRequest& request, const Policy& policy, const Conversations& conversations,
                          LeaseManager& leases);

// queries.cpp. `compartment_count` is absent for a caller who has not been identified.
void send_status(Connection& connection, const Policy& policy, EnforcementMode mode, const AuditStore& audit_store,
                 const DaemonFacts& facts, std::optional<size_t> compartment_count);
void handle_conversation_list(const ControlRequest& request, const Policy& policy, const Conversations& conversations,
                              const ConnectionList& connections);
void handle_conversation_end(const ControlRequest& request, const SessionDependencies& deps,
                             ConnectionList& connections);

// reloader.cpp
void handle_policy_reload(const ControlRequest& request, const Policy& policy, Reloader& reloader);

// audit_requests.cpp
void handle_audit_query(const ControlRequest& request, Loop& loop, const Policy& policy, AuditStore& audit_store,
                        TrackerRegistry& trackers);

// metrics.cpp
void handle_metrics(const ControlRequest& request, EnforcementMode mode, const AuditStore& audit,
                    TrackerRegistry& trackers, const DaemonFacts& facts);

}  // namespace papc
