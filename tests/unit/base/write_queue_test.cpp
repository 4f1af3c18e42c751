#include "base/write_queue.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>

#include "base/fd.h"

namespace papc {
namespace {

TEST(WriteQueue, PreservesOrderAcrossPartialWrites) {
  for (const bool is_pipe : {false, true}) {
    std::array<int, 2> fds{};
    ASSERT_EQ(is_pipe ? pipe2(fds.data(), O_NONBLOCK) : socketpair(AF_UNIX, SOCK_STREAM, 0, fds.data()), 0);
    const Fd reader(fds[0]);
    const Fd writer(fds[1]);
    WriteQueue queue(writer.get(), is_pipe ? WriteQueue::Pacing::fair : WriteQueue::Pacing::none);
    const std::string large(1 << 20, 'b');
    const auto shared = std::make_shared<const std::string>("shared");
    ASSERT_TRUE(queue.write_pieces({"a", large, "c"}) && queue.write("owned") && queue.write_borrowed(*shared, shared));

    const std::string expected = "a" + large + "cownedshared";
    EXPECT_EQ(queue.written_bytes() + queue.queued_bytes(), expected.size());
    EXPECT_EQ(queue.owned_bytes(), queue.queued_bytes() - shared->size());
    std::string actual;
    for (std::string buffer(65536, 0); actual.size() < expected.size();) {
      actual.append(buffer, 0, read(reader.get(), buffer.data(), buffer.size()));
      ASSERT_TRUE(queue.flush());
    }
    EXPECT_TRUE(actual == expected);
    EXPECT_TRUE(queue.empty());
    EXPECT_EQ(queue.owned_bytes(), 0);
    EXPECT_EQ(shared.use_count(), 1);
  }
}

TEST(WriteQueue, FailsOnceTheReaderHasClosed) {
  std::array<int, 2> fds{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, fds.data()), 0);
  const Fd writer(fds[1]);
  close(fds[0]);
  EXPECT_FALSE(WriteQueue(writer.get(), WriteQueue::Pacing::none).write("a"));
}

}  // namespace
}  // namespace papc
