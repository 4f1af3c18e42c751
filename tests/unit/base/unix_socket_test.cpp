#include "base/unix_socket.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include "base/error.h"

namespace papc {
namespace {

TEST(Channel, CarriesADescriptorThatClosesOnExec) {
  const auto [near, far] = make_channel();
  Pipe pipe = make_pipe();
  ASSERT_TRUE(write_all(pipe.writer.get(), "through"));
  pipe.writer.reset();
  ASSERT_TRUE(send_message(near.get(), 7, std::array{pipe.reader.get()}));

  int message = 0;
  std::vector<Fd> fds;
  ASSERT_TRUE(receive_message(far.get(), message, &fds));
  EXPECT_EQ(message, 7);
  ASSERT_EQ(fds.size(), 1);
  EXPECT_EQ(fcntl(fds[0].get(), F_GETFD), FD_CLOEXEC);
  EXPECT_EQ(read_all(fds[0].get()), "through");
}

TEST(Channel, RefusesAShortMessageAndReportsAClosedEnd) {
  auto [near, far] = make_channel();
  ASSERT_TRUE(send_message(near.get(), 'a'));
  int message = 0;
  EXPECT_FALSE(receive_message(far.get(), message));
  near.reset();
  EXPECT_FALSE(receive_message(far.get(), message));
  EXPECT_FALSE(send_message(far.get(), message));
}

TEST(UnixAddress, IsNeverCutShort) {
  EXPECT_EQ(unix_address(std::string(107, 'a')).sun_path, std::string(107, 'a'));
  EXPECT_THROW(unix_address(std::string(108, 'a')), Error);
}

}  // namespace
}  // namespace papc
