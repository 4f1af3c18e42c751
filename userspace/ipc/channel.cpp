#include "ipc/channel.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/sealed_file.h"
#include "base/unix_socket.h"

namespace papc::ipc {
namespace {

constexpr size_t max_inline_bytes = 16 << 10;
constexpr size_t max_body_bytes = 256 << 20;

struct Header {
  uint32_t version = protocol_version;
  uint32_t has_body_file = 0;  // the last descriptor is a sealed file that holds the body
  uint64_t request_id = 0;
};

}  // namespace

void add_header(Packet& packet, uint64_t request_id) {
  const Header header{.has_body_file = packet.bytes.size() > max_inline_bytes, .request_id = request_id};
  if (header.has_body_file != 0) packet.fds.push_back(seal_bytes(std::exchange(packet.bytes, {})));
  packet.bytes.insert(0, reinterpret_cast<const char*>(&header), sizeof header);
}

bool send_packet(int channel, const Packet& packet, int flags) {
  std::vector<int> numbers(packet.fds.size());
  std::ranges::transform(packet.fds, numbers.begin(), &Fd::get);
  return send_with_fds(channel, std::as_bytes(std::span(packet.bytes)), numbers, flags) >= 0;
}

std::optional<ReceivedPacket> receive_packet(int channel) {
  std::array<char, sizeof(Header) + max_inline_bytes> buffer;
  ReceivedPacket packet;
  const ssize_t size = receive_with_fds(channel, std::as_writable_bytes(std::span(buffer)), packet.fds);
  if (size <= 0) return {};
  Header header{.version = 0};
  if (static_cast<size_t>(size) >= sizeof header) std::memcpy(&header, buffer.data(), sizeof header);
  if (header.version != protocol_version) {
    throw Error("papc's executables do not match: got protocol version " + std::to_string(header.version) +
                    ", expected " + std::to_string(protocol_version),
                "Install papc again, and restart the daemon");
  }
  packet.request_id = header.request_id;
  packet.bytes.assign(buffer.begin() + sizeof header, buffer.begin() + size);
  if (header.has_body_file != 0 && !packet.fds.empty()) {
    packet.bytes = read_sealed(packet.fds.back().get(), max_body_bytes);
    packet.fds.pop_back();
  }
  return packet;
}

Packet receive_start_packet() {
  auto packet = fcntl(parent_channel_fd, F_SETFD, FD_CLOEXEC) == 0 ? receive_packet(parent_channel_fd) : std::nullopt;
  if (!packet) throw Error("this program is a part of the daemon, and got no start message", "Run `papc daemon`");
  return std::move(*packet);
}

void execute_with_channel(int executable, const char* name, int channel) {
  // Either number may be parent_channel_fd.
  const Fd program(check(fcntl(executable, F_DUPFD_CLOEXEC, parent_channel_fd + 1), "duplicate a descriptor"));
  check(dup2(channel, parent_channel_fd), "duplicate a descriptor");
  check(fcntl(parent_channel_fd, F_SETFD, 0), "clear FD_CLOEXEC");
  const std::array<char*, 2> arguments{const_cast<char*>(name)};
  execveat(program.get(), "", arguments.data(), environ, AT_EMPTY_PATH);
  fail(std::string("execute ") + name);
}

}  // namespace papc::ipc
