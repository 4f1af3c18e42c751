#include "ipc/channel.h"

#include <gmock/gmock.h>

#include <random>

#include "base/unix_socket.h"
#include "ipc/user_requests.h"

namespace papc::ipc {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Channel, CarriesFieldsAndDescriptors) {
  const auto [sender, receiver] = make_channel();
  Pipe pipe = make_pipe();
  Launch launch{.principal = "analyst", .label = Label(5), .merge_output = true, .terminal = winsize{24, 80}};
  launch.relayed_streams[2] = std::move(pipe.writer);
  ASSERT_TRUE(send<UserRequest>(sender.get(), std::move(launch), 7));

  ReceivedPacket packet = receive_packet(receiver.get()).value();
  EXPECT_EQ(packet.request_id, 7U);
  Launch received = std::get<Launch>(decode_packet<UserRequest>(packet));
  EXPECT_EQ(received.principal, "analyst");
  EXPECT_EQ(received.label, Label(5));
  EXPECT_TRUE(received.merge_output);
  EXPECT_EQ(received.terminal.value().ws_col, 80);
  EXPECT_FALSE(received.spec);
  write_all(std::exchange(received.relayed_streams[2], {}).get(), "text");
  EXPECT_EQ(read_all(pipe.reader.get()), "text");
}

TEST(Channel, CarriesABodyThatExceedsTheSocketBuffer) {
  const auto [sender, receiver] = make_channel();
  const std::string text(4 << 20, 'x');
  ASSERT_TRUE(send(sender.get(), Failure{text}));
  EXPECT_EQ(receive<Failure>(receiver.get()).value().message, text);
}

TEST(Channel, RefusesAnotherVersion) {
  const auto [sender, receiver] = make_channel();
  Packet packet = make_packet(Failure{"text"});
  ++packet.bytes.front();
  ASSERT_TRUE(send_packet(sender.get(), packet));
  EXPECT_THAT([&] { receive_packet(receiver.get()); }, ThrowsMessage<Error>(HasSubstr("protocol version")));
}

TEST(Decoder, RefusesEveryTruncationAndAMissingDescriptor) {
  UserRequest request = ResolvePath{CompartmentId{3}, "/srv/file"};
  Packet whole;
  encode(request, whole);
  for (size_t size = 0; size < whole.bytes.size(); ++size) {
    Packet truncated{whole.bytes.substr(0, size)};
    EXPECT_THROW(decode_packet<UserRequest>(truncated), Error) << size;
  }
  Packet packet;
  CallerCredentials credentials{make_pipe().reader};
  encode(credentials, packet);
  packet.fds.clear();
  EXPECT_THROW(decode_packet<CallerCredentials>(packet), Error);
}

TEST(Decoder, AcceptsOnlyWhatEncodesToTheSameBytes) {
  std::mt19937 random(12);
  size_t accepted_count = 0;
  for (int round = 0; round < 3000; ++round) {
    UserRequest request = Launch{.principal = "analyst", .server = "files"};
    Packet packet;
    encode(request, packet);
    packet.bytes[random() % packet.bytes.size()] = static_cast<char>(random());
    try {
      request = decode_packet<UserRequest>(packet);
    } catch (const Error&) {
      continue;
    }
    Packet again;
    encode(request, again);
    EXPECT_EQ(again.bytes, packet.bytes);
    ++accepted_count;
  }
  EXPECT_GT(accepted_count, 100U);
}

}  // namespace
}  // namespace papc::ipc
