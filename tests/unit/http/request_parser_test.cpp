#include "http/server/request_parser.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "http/client/event_reader.h"

namespace papc::http {
namespace {

using testing::ElementsAre;

// Each request as its target, its field X and its body, when the bytes come `chunk_size` at a time.
std::vector<std::string> parse_requests(std::string_view bytes, size_t chunk_size) {
  std::vector<std::string> found;
  std::string body;
  RequestParser parser([&](std::string_view more) { body += more; });
  for (size_t at = 0; at < bytes.size(); at += chunk_size) {
    for (auto step = parser.parse(bytes.substr(at, chunk_size)); step != RequestParser::Step::incomplete;
         step = parser.parse()) {
      if (step == RequestParser::Step::end)
        found.push_back(parser.head().target + "|" + std::string(parser.head().field("x")) + "|" +
                        std::exchange(body, {}));
    }
  }
  return found;
}

TEST(RequestParser, ReadsTheSameWhereverTheBytesAreCut) {
  const std::string bytes =
      "POST /a HTTP/1.1\r\nX: 1\r\nx: 2\r\nContent-Length: 3\r\n\r\nabc\r\n"
      "POST /b HTTP/1.1\r\nTransfer-Encoding: Chunked\r\n\r\n2;e=1\r\nde\r\n1\r\nf\r\n0\r\nX: trailer\r\n\r\n"
      "GET /c HTTP/1.1\r\n\r\n";
  for (size_t chunk_size = 1; chunk_size <= bytes.size(); ++chunk_size)
    EXPECT_THAT(parse_requests(bytes, chunk_size), ElementsAre("/a|1, 2|abc", "/b||def", "/c||")) << chunk_size;
}

TEST(RequestParser, RefusesABodyWhoseEndIsInDoubt) {
  for (const std::string fields :
       {"Content-Length: 1\r\nContent-Length: 2", "Content-Length: 1\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: chunked\r\nContent-Length: 1", "Transfer-Encoding: gzip, chunked", "Content-Length: -1",
        "Content-Length : 1"}) {
    EXPECT_THROW(parse_requests("POST / HTTP/1.1\r\n" + fields + "\r\n\r\n", 100), Error) << fields;
  }
}

TEST(RequestParser, RefusesALineWithNoEnd) {
  const std::string endless(2 * max_head_bytes, '0');
  EXPECT_THROW(parse_requests("GET /" + endless, 1000), Error);
  EXPECT_THROW(parse_requests("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + endless, 1000), Error);
}

TEST(EventReader, ReadsEveryKindOfLineEndWhereverTheBytesAreCut) {
  const std::string bytes =
      "\xef\xbb\xbf"
      "data: a\r\ndata:  b\r\n\r\n: comment\rretry: 25\rid: 1\rdata:\r\revent: ping\ndata: c\n\n"
      "event: message\nretry: soon\ndata:d\n\nid: 2\ndata: unfinished\n";
  for (size_t chunk_size = 1; chunk_size <= bytes.size(); ++chunk_size) {
    EventReader reader;
    std::vector<std::string> found;
    for (size_t at = 0; at < bytes.size(); at += chunk_size)
      reader.feed(bytes.substr(at, chunk_size), [&](std::string data) { found.push_back(std::move(data)); });
    EXPECT_THAT(found, ElementsAre("a\n b", "d")) << chunk_size;
    EXPECT_EQ(reader.last_id(), "1");
    EXPECT_EQ(reader.retry().count(), 25);
  }
}

}  // namespace
}  // namespace papc::http
