#include "http/server/tokens.h"

#include <gmock/gmock.h>

#include "base/error.h"

namespace papc::http {
namespace {

const std::string token(22, 't');

TEST(Tokens, KnowsATokenByItsDigestAlone) {
  const std::string digest = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
  const Tokens tokens(token + "\nsha256:" + digest + " writer notes", "file");
  EXPECT_EQ(tokens.find(token)->principal, "");
  EXPECT_EQ(tokens.find("abc")->conversation, "notes");
  for (const std::string& wrong : {std::string(), token + "t", digest, "sha256:" + digest})
    EXPECT_EQ(tokens.find(wrong), nullptr) << wrong;
}

TEST(Tokens, NamesAFaultWithoutQuotingTheLine) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"# none\n", "holds no token"},
           {"\n\nwriter " + token, "line 3: a token is at least"},
           {token + "\r\n" + token + " writer", "line 2: this token is on an earlier line"},
           {token + " a b c", "too many words"},
           {token + " a/b", "bad name"},
           {"sha256:" + token, "64 hexadecimal digits"},
           {"\xff\xfe" + token, "not UTF-8"}}) {
    const auto read = [lines = text] { return Tokens(lines, "file"); };
    EXPECT_THAT(read, testing::ThrowsMessage<Error>(AllOf(testing::HasSubstr(cause), Not(testing::HasSubstr(token)))));
  }
}

}  // namespace
}  // namespace papc::http
