#include "http/address.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "http/client/listener.h"

namespace papc::http {
namespace {

TEST(LocalUrl, IsOnLoopbackAndHasAPort) {
  const auto parts = [](std::string_view text) {
    const LocalUrl url = LocalUrl::parse(text);
    return url.host + " " + std::to_string(url.port) + " " + url.target;
  };
  EXPECT_EQ(parts("HTTP://LocalHost:{port}/mcp?a=b#c"), "localhost 0 /mcp?a=b");
  EXPECT_EQ(parts("http://[::1]:3001"), "[::1] 3001 /");
  for (const char* text : {"https://localhost:1/", "localhost:1", "http://localhost/mcp", "http://localhost:65536/",
                           "http://example.com:1/", "http://127.0.0.1:1@example.com:1/", "http://localhost:1/a\r\nb"}) {
    EXPECT_THROW(LocalUrl::parse(text), Error) << text;
  }
}

TEST(Listener, IsReadFromTheKernelsTable) {
  std::vector<std::string> found;
  for (const Listener& listener : parse_listeners(
           "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n"
           "   0: 0200007F:1F90 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1000        0 11 1\n"
           "   1: 00000000:0050 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1000        0 12 1\n"
           "   2: 0000000000000000FFFF00000100007F:0051 0:0 0A 00000000:00000000 00:00000000 00000000 0 0 13 1\n"
           "   3: 0100007F:1F90 0100007F:8000 01 00000000:00000000 00:00000000 00000000  1000        0 14 1\n")) {
    found.push_back(listener.address.text() + " " + std::to_string(listener.inode));
  }
  EXPECT_THAT(found, testing::ElementsAre("127.0.0.2:8080 11", "127.0.0.1:80 12", "[::ffff:127.0.0.1]:81 13"));
}

}  // namespace
}  // namespace papc::http
