// The leak check itself: it must find data that arrives long after its sender has finished.
#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <netinet/tcp.h>

#include <cstring>

#include "world.h"

namespace papc::test {
namespace {

TEST(LeakCheck, FindsDelayedData) {
  World world;
  const Fd sender(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in peer{.sin_family = AF_INET, .sin_port = htons(7001), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  ASSERT_EQ(connect(sender.get(), reinterpret_cast<const sockaddr*>(&peer), sizeof peer), 0);
  // The kernel holds corked data for 200 ms.
  const int enabled = 1;
  ASSERT_EQ(setsockopt(sender.get(), IPPROTO_TCP, TCP_CORK, &enabled, sizeof enabled), 0);
  ASSERT_TRUE(write_all(sender.get(), secret));
  EXPECT_EQ(world.leak(), "a peer");
}

}  // namespace
}  // namespace papc::test
