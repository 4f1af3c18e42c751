// The handlers of `status` and `conversation`.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "mediator/control/handlers.h"

namespace papc {
using nlohmann::json;

void send_status(Connection& connection, const Policy& policy, EnforcementMode mode, const AuditStore& audit_store,
                 const DaemonFacts& facts, std::optional<size_t> compartment_count) {
  const std::string failure = audit_store.failure();
  connection.send_response({{"version", PAPC_VERSION},
                            {"enforcing", !mode.is_observing()},
                            {"engine", facts.engine},
                            {"engine_reason", facts.engine_reason},
                            {"policy", printable(policy.file)},
                            {"compartments", compartment_count ? json(*compartment_count) : json()},
                            {"limits", describe_limits(policy.limits, facts.default_limits)},
                            {"audit", failure.empty() ? "recording" : failure},
                            {"warden_pid", facts.supervisor_pid},
                            {"mediator_pid", getpid()}});
  connection.finish(0);
}

void handle_conversation_list(const ControlRequest& request, const Policy& policy, const Conversations& conversations,
                              const ConnectionList& connections) {
  std::map<ConversationKey, std::vector<std::string>> servers;
  for (const auto& [key, conversation] : conversations.stored()) servers[key];
  for (const Connection& connection : connections) {
    if (connection.get_session() == nullptr) continue;
    const Identity& identity = connection.get_session()->identity();
    servers[identity.conversation].push_back(identity.server);
  }
  for (const auto& [key, running] : servers) {
    if (request.uid != 0 && key.uid != request.uid) continue;
    request.connection.send_response({{"conversation", key.name},
                                      {"uid", key.uid},
                                      {"label", policy.names(conversations.at(key).label)},
                                      {"servers", running}});
  }
  request.connection.finish(0);
}

void handle_conversation_end(const ControlRequest& request, const SessionDependencies& deps,
                             ConnectionList& connections) {
  const ConversationKey key = parse_own_conversation(request);
  const Label label = deps.conversations.at(key).label;
  std::vector<Connection*> running;
  for (Connection& connection : connections) {
    if (connection.get_session() != nullptr && connection.get_session()->identity().conversation == key)
      running.push_back(&connection);
  }
  if (!deps.conversations.stored().contains(key) && running.empty() && !deps.vault.redactions.has_redactions(key) &&
      key.name != "default") {
    throw Error("this user has no conversation \"" + printable(key.name) + "\"", "`papc conversation list` shows them");
  }

  const Record record{.kind = RecordKind::end,
                      .uid = key.uid,
                      .conversation = key.name,
                      .label = deps.policy.join(label, ","),
                      .reason = fmt::format("by user {}", request.uid)};
  if (deps.audit.append(record) == 0) throw Error("the audit cannot be written", "Make room on the daemon's disk");
  for (Connection* connection : running) connection->end_session("the conversation has been ended");
  deps.conversations.end(key);
  deps.vault.redactions.remove_redactions(key);
  const json response{{"conversation", key.name},
                      {"uid", key.uid},
                      {"label", deps.policy.names(label)},
                      {"ended_servers", running.size()}};
  const auto respond = request.connection.guard(
      [&connection = request.connection, &leases = deps.leases, key, response](const auto&...) {
        finish_when_applied(connection, leases, key, std::vector(1, response));
      });
  // The ended compartments keep the conversation's former lease until the worker has released them.
  running.empty() ? respond() : deps.supervisor.synchronize(key.uid, respond);
}

}  // namespace papc
