#include "base/unix_socket.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/error.h"

namespace papc {
namespace {

// The kernel's SCM_MAX_FD. It would release those that do not fit on the receiving thread, which can block.
constexpr size_t max_fds = 253;
// For credentials, a security label and a pidfd, which any holder of the socket can turn on.
constexpr size_t other_control_bytes = 512;
constexpr int scm_pidfd = 4;

struct alignas(cmsghdr) Control {
  std::array<char, CMSG_SPACE(max_fds * sizeof(int)) + other_control_bytes> bytes{};
};

}  // namespace

sockaddr_un unix_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    throw Error("the socket path " + path + " is longer than the kernel's 107 bytes", "Choose a shorter one");
  }
  path.copy(address.sun_path, path.size());
  return address;
}

std::pair<Fd, Fd> make_channel() {
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "create a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

ssize_t send_with_fds(int socket, std::span<const std::byte> bytes, std::span<const int> fds, int flags) {
  if (fds.size() > max_fds) throw Error("too many descriptors for one message");
  iovec data{const_cast<std::byte*>(bytes.data()), bytes.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  Control control;
  if (!fds.empty()) {
    message.msg_control = control.bytes.data();
    message.msg_controllen = CMSG_SPACE(fds.size_bytes());
    auto* header = static_cast<cmsghdr*>(message.msg_control);
    *header = {.cmsg_len = CMSG_LEN(fds.size_bytes()), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), fds.data(), fds.size_bytes());
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &message, flags | MSG_NOSIGNAL));
}

ssize_t receive_with_fds(int socket, std::span<std::byte> bytes, std::vector<Fd>& fds, int flags) {
  iovec data{bytes.data(), bytes.size()};
  Control control;
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.bytes.data(), .msg_controllen = control.bytes.size()};
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));
  if (size < 0) return size;
  for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr; header = CMSG_NXTHDR(&message, header)) {
    if (header->cmsg_level != SOL_SOCKET || (header->cmsg_type != SCM_RIGHTS && header->cmsg_type != scm_pidfd))
      continue;
    const auto* received = reinterpret_cast<const int*>(CMSG_DATA(header));
    for (const int fd : std::span(received, (header->cmsg_len - CMSG_LEN(0)) / sizeof(int))) fds.emplace_back(fd);
  }
  return size;
}

}  // namespace papc
