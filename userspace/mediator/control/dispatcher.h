// Identifies the caller of each request, checks it against the command table, and runs the command's handler.
#pragma once

#include "mediator/control/connection.h"
#include "mediator/state/active_policy.h"

namespace papc {

// Valid only during the handler's call.
struct ControlRequest {
  Connection& connection;
  const nlohmann::json& body;
  const ipc::CallerIdentity& caller;
  uint32_t uid;
};

struct ControlCommand {
  enum class Role { any_user, root };

  std::string_view name;
  Role required_role;
  bool allowed_in_compartment;
  // Finishes the connection, now or later, or throws.
  std::function<void(const ControlRequest&)> handler;
  // If set, it responds in place of `handler` when the user's worker does not identify the caller in time. The caller
  // may then be inside a compartment.
  std::function<void(Connection&)> timeout_handler;
};

class Dispatcher {
 public:
  Dispatcher(Loop& loop, SupervisorClient& supervisor, const ActivePolicy& active_policy,
             std::vector<ControlCommand> commands)
      : loop_(loop), supervisor_(supervisor), active_policy_(active_policy), commands_(std::move(commands)) {}

  void dispatch_request(Connection& connection, const nlohmann::json& body);

 private:
  void identify_caller(Connection& connection, const ControlCommand& command, const nlohmann::json& body);

  Loop& loop_;
  SupervisorClient& supervisor_;
  const ActivePolicy& active_policy_;
  std::vector<ControlCommand> commands_;
};

}  // namespace papc
