#include "base/url.h"

#include <gtest/gtest.h>

namespace papc {
namespace {

TEST(Url, IsSplitIntoItsComponents) {
  const Url url = parse_url("HTTPS://ana:p%40ss@Ledger.Example:8443/A\\b?c=@d#e").value();
  EXPECT_EQ(url.get_origin(), "https://ledger.example:8443");
  EXPECT_TRUE(url.has_userinfo);
  EXPECT_EQ(url.target, "/A\\b?c=@d");
  EXPECT_EQ(parse_url("http://[::1]?a")->host, "[::1]");
  EXPECT_EQ(parse_url("http://[::1]?a")->target, "/?a");
  EXPECT_EQ(parse_url("http://a.example#@b.example")->host, "a.example");
  EXPECT_EQ(parse_url("http://10.0.0.1.")->host, "10.0.0.1.");
}

TEST(Url, HasTheDefaultPortOfItsScheme) {
  EXPECT_EQ(parse_url("HTTP://a.example")->get_effective_port(), 80);
  EXPECT_EQ(parse_url("wss://a.example")->get_effective_port(), 443);
  EXPECT_EQ(parse_url("http://a.example:81")->get_effective_port(), 81);
  EXPECT_EQ(parse_url("postgres://a.example")->get_effective_port(), std::nullopt);
}

TEST(Url, OmitsItsSchemeOnlyIfThereIsADefault) {
  EXPECT_FALSE(parse_url("a.example/x"));
  EXPECT_EQ(parse_url("a.example:81/x", "https")->get_origin(), "https://a.example:81");
  EXPECT_EQ(parse_url("a.example/?next=http://b.example", "https")->host, "a.example");
}

TEST(Url, IsRejectedIfParsersCouldDisagreeOnItsHost) {
  for (const std::string_view text : std::initializer_list<std::string_view>{"https://a.example\\@b.example/",
                                                                             "https://a.example\\.b.example/",
                                                                             "https:\\\\a.example/",
                                                                             "https:/a.example/",
                                                                             "https:///a.example/",
                                                                             "https:a.example",
                                                                             "http:80",
                                                                             "http:ana@a.example",
                                                                             "//a.example",
                                                                             "https://x@a.example@b.example/",
                                                                             "https://a.exam\tple/",
                                                                             "https://a.example\n@b.example/",
                                                                             " https://a.example/",
                                                                             "https://a.example /",
                                                                             "https://a%2eexample/",
                                                                             "https://a\u3002example/",
                                                                             "https://0x7f.1/",
                                                                             "https://127.1/",
                                                                             "https://010.0.0.1/",
                                                                             "https://2130706433/",
                                                                             "https://a.example../",
                                                                             "https://[::1%25lo]/",
                                                                             "https://::1/",
                                                                             "https://a.example:/",
                                                                             "https://a.example:65536/",
                                                                             "https://a.example:1:2/",
                                                                             "file://localhost/x",
                                                                             "",
                                                                             {"https://[::1\0]/", 15}}) {
    EXPECT_FALSE(parse_url(text, "https")) << text;
  }
}

}  // namespace
}  // namespace papc
