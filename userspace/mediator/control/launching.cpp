// The handler of `run` and `exec`.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "mediator/control/handlers.h"

namespace papc {
namespace {

// What a launch needs when the worker responds.
struct PendingLaunch {
  Connection& connection;
  const RelayDependencies& deps;
  const ConnectionList& connections;
  nlohmann::json body;
  bool speaks_mcp;
  CompartmentId parent;
  Identity identity;  // its `principal` and `actor` are invalid after a reload
  std::string principal_name = identity.principal->name;
  Record record = identity.record(RecordKind::launch);
  Label label;
  ipc::LeaseRights lease;

  void refuse(const char* reason, const std::string& message) const {
    Record refusal = record;
    refusal.refused = true;
    refusal.reason = reason;
    deps.audit.append(std::move(refusal));
    connection.finish(failure_status, message);
  }

  void start_session(ipc::LaunchResult& result) const {
    const auto actor = deps.policy.principal_index(principal_name);
    Identity current = identity;
    current.actor = actor.value_or(0);
    current.principal = actor ? &deps.policy.principals[*actor] : nullptr;
    current.session = result.compartment;
    if (!actor || !deps.mode.permits(label | result.input_label,
                                     deps.conversations.clearance(current.conversation, *current.principal)))
      return refuse("not-started", "its principal's rights changed as the command was starting. Try again");
    if (const auto verdict = label.within(lease.clearance) ? result.unenforced_verdict : PAPC_ABOVE_CEILING) {
      Record observed = current.record(RecordKind::launch);
      observed.label = deps.policy.join(label | result.input_label, ",");
      observed.would = "refuse";
      observed.reason = name_of(verdict);
      deps.audit.append(std::move(observed));
    }
    ClientLink client_link =
        CallerResolver(deps.policy, deps.trackers, connections).make_client_link(connection.get_uid(), parent, body);
    SessionPlan plan{current,
                     parent,
                     std::move(result),
                     std::bind_front(&Connection::finish, &connection),
                     std::move(client_link),
                     connection.get_resources()};
    connection.set_session((speaks_mcp ? make_mcp_session : make_exec_session)(std::move(plan), deps));
    for (const Connection& other : connections) {
      if (Session* session = other.get_session()) session->join_project_conversation();
    }
  }
};

ipc::Launch make_launch_request(const PendingLaunch& launch, const std::string& server) {
  const nlohmann::json& body = launch.body;
  const bool has_terminal = !launch.speaks_mcp && body.contains("window");
  ipc::Launch request{.principal = launch.principal_name,
                      .server = server,
                      .tmp_names = body.value("tmp", ""),
                      .label = launch.label,
                      .lease = launch.lease,
                      .merge_output = !launch.speaks_mcp && body.value("merge_output", false),
                      .terminal = has_terminal ? std::optional(parse_window_size(body)) : std::nullopt};
  // The descriptors come last, since an exception would close them on the event loop.
  request.caller = launch.connection.copy_credentials();
  std::vector<Fd>& descriptors = launch.connection.get_descriptors();
  request.spec = std::move(descriptors[spec_fd]);
  for (size_t stream = 0; stream < request.relayed_streams.size(); ++stream) {
    request.relayed_streams.at(stream) = std::move(descriptors[relayed_fds + stream]);
    request.original_streams.at(stream) = std::move(descriptors[original_fds + stream]);
  }
  launch.connection.get_resources()->close_descriptors(std::exchange(descriptors, {}));
  return request;
}

}  // namespace

void handle_launch(const ControlRequest& request, const RelayDependencies& deps, const ConnectionList& connections) {
  if (request.connection.get_descriptors().size() != launch_fd_count)
    throw Error("the request lacks the caller's streams");
  const bool speaks_mcp = request.body.at("command") == "run";
  const std::string server = speaks_mcp ? parse_name(request.body, "server", "") : exec_server;
  if (server.empty()) throw Error("the server has no name", "Give it one with --server");
  // Records show the server's name without clearance, so a labelled compartment must not be able to choose it.
  const CompartmentTracker* parent = deps.trackers.find(request.caller.compartment);
  const Label parent_label = parent != nullptr ? parent->label() : Label();
  const bool hides_name = speaks_mcp && !parent_label.empty() && !deps.policy.servers.contains(server);
  const Identity identity = CallerResolver(deps.policy, deps.trackers, connections)
                                .resolve_identity(request, hides_name ? "(nested)" : server);

  PendingLaunch launch{request.connection,         deps,    connections, request.body, speaks_mcp,
                       request.caller.compartment, identity};
  launch.label = deps.conversations.at(identity.conversation).label | parent_label;
  launch.lease = deps.conversations.get_lease(identity.conversation, *identity.principal, launch.label);
  if (!deps.mode.permits(launch.label, launch.lease.clearance)) {
    return launch.refuse(
        "above-ceiling",
        fmt::format("the conversation \"{}\" holds data of {}, for which the principal \"{}\" is not cleared. Name "
                    "another with --conversation, or run `{}` and clear the chat",
                    identity.conversation.name, deps.policy.join(launch.label - launch.lease.clearance, ", "),
                    launch.principal_name, end_command(identity.conversation.name)));
  }
  const auto on_response = [launch](SupervisorClient::Result<ipc::LaunchResult>& result) {
    result ? launch.start_session(*result) : launch.refuse("not-started", result.error());
  };
  deps.trackers.launch_compartment(request.uid, make_launch_request(launch, server),
                                   request.connection.guard_worker_response(on_response));
}

}  // namespace papc
