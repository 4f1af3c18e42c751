// Sends and receives versioned messages on a SOCK_SEQPACKET socket.
#pragma once

#include "ipc/encoding.h"

namespace papc::ipc {

// Increment this with any change to a message in this directory.
inline constexpr uint32_t protocol_version = 2;

// The descriptor on which each executable finds the channel to the process that started it.
inline constexpr int parent_channel_fd = 3;

// Adds the header to an encoded `packet`, and moves a long body into a sealed file.
void add_header(Packet& packet, uint64_t request_id);
// False, with errno set, on failure.
bool send_packet(int channel, const Packet& packet, int flags = 0);

struct ReceivedPacket : Packet {
  uint64_t request_id = 0;
};

// Empty if the other end has closed. Throws if the sender has another protocol version.
std::optional<ReceivedPacket> receive_packet(int channel);

template <typename Message>
Packet make_packet(Message message, uint64_t request_id = 0) {
  Packet packet;
  encode(message, packet);
  add_header(packet, request_id);
  return packet;
}

template <typename Message>
Message decode_packet(Packet& packet) {
  Message message{};
  Decoder decoder(packet);
  decoder.decode(message);
  decoder.require_end();
  return message;
}

template <typename Message>
bool send(int channel, Message message, uint64_t request_id = 0, int flags = 0) {
  return send_packet(channel, make_packet(std::move(message), request_id), flags);
}

template <typename Message>
std::optional<Message> receive(int channel) {
  auto packet = receive_packet(channel);
  return packet ? std::optional(decode_packet<Message>(*packet)) : std::nullopt;
}

// The first message on parent_channel_fd. Throws if this process was not started by the daemon.
Packet receive_start_packet();
// Replaces this process with `executable`, called `name`, with `channel` as its parent_channel_fd.
[[noreturn]] void execute_with_channel(int executable, const char* name, int channel);

}  // namespace papc::ipc
