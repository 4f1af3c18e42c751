// Every command of the control socket, and who may send it.
#include <nlohmann/json.hpp>

#include "mediator/control/handlers.h"

namespace papc {

std::vector<ControlCommand> make_command_table(const RelayDependencies& deps, AuditStore& audit_store,
                                               ConnectionList& connections, Reloader& reloader,
                                               const DaemonFacts& facts) {
  using Request = const ControlRequest&;
  const Policy& policy = deps.policy;
  const CallerResolver resolver(policy, deps.trackers, connections);

  const auto launch = [&](Request request) { handle_launch(request, deps, connections); };
  const auto send_text = [&, resolver](Request request) { handle_send_text(request, deps, resolver); };
  const auto receive_messages = [&, resolver](Request request) { handle_mailbox_receive(request, deps, resolver); };
  const auto list_quarantine = [&](Request request) { handle_quarantine_list(request, policy, deps.vault.quarantine); };
  const auto review_quarantine = [&](Request request) {
    handle_quarantine_review(request, policy, deps.vault.quarantine, deps.audit);
  };
  const auto grant_clearance = [&](Request request) { handle_grant(request, policy, deps.conversations, deps.leases); };
  const auto list_leases = [&](Request request) { handle_lease_list(request, policy, deps.conversations); };
  const auto restore_lease = [&](Request request) {
    handle_lease_restore(request, policy, deps.conversations, deps.leases);
  };
  const auto list_conversations = [&](Request request) {
    handle_conversation_list(request, policy, deps.conversations, connections);
  };
  const auto end_conversation = [&](Request request) { handle_conversation_end(request, deps, connections); };
  const auto get_status = [&](Request request) {
    send_status(request.connection, policy, deps.mode, audit_store, facts, deps.trackers.get_all().size());
  };
  const auto get_partial_status = [&](Connection& connection) {
    send_status(connection, policy, deps.mode, audit_store, facts, std::nullopt);
  };
  const auto query_audit = [&](Request request) {
    handle_audit_query(request, deps.loop, policy, audit_store, deps.trackers);
  };
  const auto get_metrics = [&](Request request) {
    handle_metrics(request, deps.mode, audit_store, deps.trackers, facts);
  };
  const auto reload_policy = [&](Request request) { handle_policy_reload(request, policy, reloader); };

  using enum ControlCommand::Role;
  // name, required_role, allowed_in_compartment, handler, timeout_handler
  return {
      {"run", any_user, true, launch},
      {"exec", any_user, true, launch},
      {"mediate", any_user, false, send_text},
      {"mailbox send", any_user, false, send_text},
      {"mailbox receive", any_user, false, receive_messages},
      {"quarantine list", any_user, false, list_quarantine},
      {"quarantine review", any_user, false, review_quarantine},
      {"grant", any_user, false, grant_clearance},
      {"lease list", any_user, false, list_leases},
      {"lease restore", any_user, false, restore_lease},
      {"conversation list", any_user, false, list_conversations},
      {"conversation end", any_user, false, end_conversation},
      {"status", any_user, false, get_status, get_partial_status},
      {"audit log", any_user, false, query_audit},
      {"audit why", any_user, false, query_audit},
      {"audit verify", root, false, query_audit},
      {"metrics", root, false, get_metrics},
      {"policy reload", root, false, reload_policy},
  };
}

void finish_when_applied(Connection& connection, LeaseManager& leases, const ConversationKey& conversation,
                         std::vector<nlohmann::json> responses) {
  leases.wait_until_applied(conversation, connection.guard([&connection, lines = std::move(responses)] {
    for (const nlohmann::json& response : lines) connection.send_response(response);
    connection.finish(0);
  }));
}

}  // namespace papc
