// Unix sockets that carry descriptors.
#pragma once

#include <sys/un.h>

#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "base/fd.h"

namespace papc {

sockaddr_un unix_address(const std::string& path);
// A connected pair that keeps message boundaries.
std::pair<Fd, Fd> make_channel();

// As sendmsg and recvmsg. Received descriptors are appended to `fds`.
ssize_t send_with_fds(int socket, std::span<const std::byte> bytes, std::span<const int> fds, int flags = 0);
ssize_t receive_with_fds(int socket, std::span<std::byte> bytes, std::vector<Fd>& fds, int flags = 0);

template <typename Message>
  requires std::is_trivially_copyable_v<Message>
bool send_message(int channel, const Message& message, std::span<const int> fds = {}, int flags = 0) {
  return send_with_fds(channel, std::as_bytes(std::span(&message, 1)), fds, flags) == sizeof message;
}

// False when the other end has gone, or sent anything but a whole Message.
template <typename Message>
  requires std::is_trivially_copyable_v<Message>
bool receive_message(int channel, Message& message, std::vector<Fd>* fds = nullptr) {
  std::vector<Fd> unwanted;
  return receive_with_fds(channel, std::as_writable_bytes(std::span(&message, 1)), fds ? *fds : unwanted) ==
         sizeof message;
}

}  // namespace papc
