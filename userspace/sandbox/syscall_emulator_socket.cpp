// The socket calls that init performs.
#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "base/path_fd.h"
#include "base/unix_socket.h"
#include "ipc/socket_address.h"
#include "sandbox/syscall_emulator.h"

namespace papc {
namespace {

constexpr size_t max_connection_count = 4096;
constexpr size_t max_bound_socket_count = 256;

// Returns the first 32 bits of the attribute that the kernel gives for the Unix `socket` with the UDIAG_SHOW_ flag
// `show`, or 0. That is an inode number for the flags used here.
uint32_t query_unix_socket(int socket, uint32_t show) {
  const struct {
    nlmsghdr header;
    unix_diag_req body;
  } request{{.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
            {.sdiag_family = AF_UNIX,
             .udiag_ino = static_cast<uint32_t>(get_file_status(socket).stx_ino),
             .udiag_show = show,
             .udiag_cookie = {UINT32_MAX, UINT32_MAX}}};
  struct {
    nlmsghdr header;
    unix_diag_msg body;
    nlattr attribute;
    uint32_t value;
  } response{};
  const Fd kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  const bool has_value = send(kernel.get(), &request, sizeof request, 0) > 0 &&
                         recv(kernel.get(), &response, sizeof response, MSG_DONTWAIT) == sizeof response &&
                         response.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && 1U << response.attribute.nla_type == show;
  return has_value ? response.value : 0;
}

// An O_PATH descriptor of the file that `socket` has just been bound to, unless the host has already replaced it.
Fd open_bound_file(int socket, const Target& target) {
  Fd file = open_path(target.parent.get(), target.name, 0, O_NOFOLLOW);
  const bool is_bound =
      file && static_cast<uint32_t>(get_file_status(file.get()).stx_ino) == query_unix_socket(socket, UDIAG_SHOW_VFS);
  return is_bound ? std::move(file) : Fd();
}

}  // namespace

long SyscallEmulator::create_socket_pair(int flags, uint64_t ends) {
  std::array<int, 2> numbers{};
  call_->require_free_descriptors(numbers.size());
  check_call(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0, numbers.data()));
  const std::array own{Fd(numbers[0]), Fd(numbers[1])};
  for (size_t i = 0; i < own.size(); ++i) numbers.at(i) = call_->install(own.at(i).get(), (flags & SOCK_CLOEXEC) != 0);
  call_->write(ends, {reinterpret_cast<const char*>(numbers.data()), sizeof numbers});
  return 0;
}

SyscallEmulator::Outcome SyscallEmulator::use_address(papc_op op) {
  const auto socket = std::make_shared<Fd>(call_->descriptor(static_cast<int>(call_->argument(0))));
  sockaddr_storage address{};
  auto size = static_cast<socklen_t>(call_->argument(2));
  if (size > sizeof address) throw CallFailure{EINVAL};
  call_->read(call_->argument(1), std::as_writable_bytes(std::span(&address, 1)).first(size));

  const auto target = std::make_shared<Target>();
  if (address.ss_family == AF_INET || address.ss_family == AF_INET6) {
    ipc::AccessQuery query{.op = op, .address = peer_key(reinterpret_cast<const sockaddr&>(address))};
    send_query(query);
  } else if (address.ss_family == AF_UNIX) {
    auto& named = reinterpret_cast<sockaddr_un&>(address);
    const std::string path(named.sun_path, strnlen(named.sun_path, sizeof named.sun_path));
    if (path.empty()) {  // an abstract name, which all of the host shares, and the rule refuses
      ipc::AccessQuery query{.op = op};
      send_query(query);
    } else if (*target = call_->find(AT_FDCWD, path, op == PAPC_OP_CONNECT); op == PAPC_OP_CONNECT) {
      if (!target->file) throw CallFailure{ENOENT};
      if (!S_ISSOCK(target->status.stx_mode)) throw CallFailure{ECONNREFUSED};
      const auto is_target = [&](const Fd& bound) { return is_same_file(bound.get(), target->file.get()); };
      if (std::ranges::none_of(bound_sockets_, is_target)) require_permission(op, *target);
      if (connecting_pids_.size() == max_connection_count) connecting_pids_.erase(connecting_pids_.begin());
      connecting_pids_[get_file_status(socket->get()).stx_ino] = call_->process();
      named = unix_address(proc_path(target->file.get()));
    } else {
      if (target->file) throw CallFailure{EADDRINUSE};
      require_permission(PAPC_OP_CREATE, *target, nullptr, true);
      ipc::AccessQuery query{.op = op, .file = describe_target(*target)};
      send_query(query);
      call_->copy_umask();
      check_call(fchdir(target->parent.get()));
      named = unix_address(target->path == path ? path : target->name);
    }
    if (!path.empty()) size = sizeof named;
  }

  const auto act = [socket, target, address, size, op] {
    return check_call(
        (op == PAPC_OP_CONNECT ? connect : bind)(socket->get(), reinterpret_cast<const sockaddr*>(&address), size));
  };
  if (op == PAPC_OP_CONNECT && (fcntl(socket->get(), F_GETFL) & O_NONBLOCK) == 0) return {.rest = act};
  act();
  if (op == PAPC_OP_LISTEN && target->parent && !is_private(*target)) {
    std::erase_if(bound_sockets_, [](const Fd& bound) { return get_file_status(bound.get()).stx_nlink == 0; });
    if (Fd bound = open_bound_file(socket->get(), *target); bound && bound_sockets_.size() < max_bound_socket_count)
      bound_sockets_.push_back(std::move(bound));
  }
  return {};
}

// The kernel records init as the process that made each connection.
long SyscallEmulator::get_socket_option() {
  const Fd socket = call_->descriptor(static_cast<int>(call_->argument(0)));
  int requested_size = 0;
  call_->read(call_->argument(4), std::as_writable_bytes(std::span(&requested_size, 1)));
  ucred credentials{};
  socklen_t size = sizeof credentials;
  check_call(getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size));
  if (requested_size < 0) return -EINVAL;
  if (credentials.pid == getpid()) {
    const auto connecting = connecting_pids_.find(query_unix_socket(socket.get(), UDIAG_SHOW_PEER));
    if (connecting != connecting_pids_.end()) credentials.pid = connecting->second;
  }
  size = std::min<socklen_t>(size, requested_size);
  call_->write(call_->argument(3), {reinterpret_cast<const char*>(&credentials), size});
  call_->write(call_->argument(4), {reinterpret_cast<const char*>(&size), sizeof size});
  return 0;
}

}  // namespace papc
