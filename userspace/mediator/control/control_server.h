// Accepts connections on the control socket, within each user's limits.
#pragma once

#include <map>

#include "mediator/control/connection.h"

namespace papc {

class ControlServer {
 public:
  using RequestHandler = std::function<void(Connection&, const nlohmann::json& request)>;

  // It adds to and removes from `connections`.
  ControlServer(Loop& loop, Fd listener, const Limits& limits, ConnectionList& connections, RequestHandler on_request);

 private:
  void accept_connection();
  std::shared_ptr<UserResources> get_user_resources(uid_t uid);

  Loop& loop_;
  Fd listener_;
  const Limits& limits_;
  ConnectionList& connections_;
  RequestHandler on_request_;
  size_t max_connections_per_user_;
  std::map<uid_t, std::weak_ptr<UserResources>> users_;
  std::shared_ptr<UserActivity> activity_ = std::make_shared<UserActivity>();
  Event acceptable_;
  Event accept_retry_;
};

}  // namespace papc
