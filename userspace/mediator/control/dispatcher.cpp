#include "mediator/control/dispatcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace papc {
namespace {

constexpr std::chrono::seconds identification_timeout{1};

void authorize_request(const ControlCommand& command, const ControlRequest& request) {
  if (request.caller.compartment != CompartmentId{} && !command.allowed_in_compartment)
    throw Error("inside a compartment, the daemon accepts only run and exec", "Ask a person to run this");
  if (command.required_role == ControlCommand::Role::root && request.uid != 0)
    throw Error(fmt::format("only root may run `papc {}`", command.name), "Use sudo");
}

}  // namespace

void Dispatcher::dispatch_request(Connection& connection, const nlohmann::json& body) {
  const std::string name = body.at("command");
  const auto command = std::ranges::find(commands_, name, &ControlCommand::name);
  if (command == commands_.end()) throw Error("the daemon does not know this command", "Restart it from the same papc");
  if (command->timeout_handler) {
    const auto timer = std::make_shared<Event>(
        loop_, connection.guard([&connection, command] { command->timeout_handler(connection); }));
    timer->arm_after(identification_timeout);
    connection.set_handler_state(timer);
  }
  identify_caller(connection, *command, body);
}

void Dispatcher::identify_caller(Connection& connection, const ControlCommand& command, const nlohmann::json& body) {
  const auto on_response = [this, &connection, &command, body, generation = active_policy_.generation()](
                               const SupervisorClient::Result<ipc::CallerIdentity>& caller) {
    // The response indexes the principals of the policy that was active when the request was sent.
    if (generation != active_policy_.generation()) return identify_caller(connection, command, body);
    if (!caller) throw Error(caller.error());
    const ControlRequest request{connection, body, *caller, connection.get_uid()};
    authorize_request(command, request);
    command.handler(request);
  };
  supervisor_.send_request(connection.get_uid(), ipc::IdentifyCaller{connection.copy_credentials()},
                           connection.guard_worker_response(on_response));
}

}  // namespace papc
