#include "mediator/control/control_server.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <nlohmann/json.hpp>

#include "mediator/state/descriptor_closer.h"

namespace papc {
namespace {

// A connection holds about 12 descriptors at most, so one user gets less than half of the process's limit.
size_t compute_max_connections_per_user() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<size_t>(limit.rlim_cur / 32, 16, 1024);
}

void reject_connection(uid_t uid, Fd socket, const char* message) {
  const std::string line = nlohmann::json{{"exit", failure_status}, {"error", message}}.dump() + "\n";
  send(socket.get(), line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  DescriptorCloser::close_rejected_socket(uid, std::move(socket));
}

}  // namespace

ControlServer::ControlServer(Loop& loop, Fd listener, const Limits& limits, ConnectionList& connections,
                             RequestHandler on_request)
    : loop_(loop),
      listener_(std::move(listener)),
      limits_(limits),
      connections_(connections),
      on_request_(std::move(on_request)),
      max_connections_per_user_(compute_max_connections_per_user()),
      acceptable_(loop, listener_.get(), Event::On::readable, [this] { accept_connection(); }),
      accept_retry_(loop, [this] { acceptable_.arm(); }) {
  acceptable_.arm();
}

std::shared_ptr<UserResources> ControlServer::get_user_resources(uid_t uid) {
  if (auto resources = users_[uid].lock()) return resources;
  std::erase_if(users_, [](const auto& entry) { return entry.second.expired(); });
  auto resources = std::make_shared<UserResources>(loop_, uid, limits_, activity_);
  users_[uid] = resources;
  return resources;
}

void ControlServer::accept_connection() {
  Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  ucred peer{};
  socklen_t size = sizeof peer;
  if (!socket || getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    acceptable_.arm(false);  // out of descriptors: callers wait in the listen queue
    return accept_retry_.arm_after(std::chrono::milliseconds(100));
  }
  auto resources = get_user_resources(peer.uid);
  if (!resources->can_receive_descriptors())
    return reject_connection(peer.uid, std::move(socket), DescriptorCloser::backlog_message);
  if (resources->get_connection_count() >= max_connections_per_user_) {
    return reject_connection(peer.uid, std::move(socket),
                             "this user has too many connections to the daemon. End some servers");
  }
  Fd socket_copy(fcntl(socket.get(), F_DUPFD_CLOEXEC, 0));
  if (!socket_copy)
    return reject_connection(peer.uid, std::move(socket), "the daemon is out of descriptors. Try again");
  const auto on_closed = [this](const Connection& closed) {
    connections_.remove_if([&](const Connection& connection) { return &connection == &closed; });
  };
  connections_.emplace_back(loop_, std::move(socket), std::move(socket_copy), std::move(resources),
                            Connection::Callbacks{on_request_, on_closed});
}

}  // namespace papc
