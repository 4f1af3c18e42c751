#include "mcp/compose.h"

#include <gtest/gtest.h>

#include "inspected.h"

namespace papc::mcp {
namespace {

std::string annotated(const std::string& line) {
  const Inspected response(line);
  const auto edit = annotate(response.message(), "a \"note\"");
  return edit ? mcp::apply(response.line, {*edit}) : "unchanged";
}

std::string refusal_of(const std::string& line) { return Pending(Inspected(line).message()).refusal("no"); }

TEST(Annotate, AddsToContentAndLeavesTheOtherBytes) {
  EXPECT_EQ(annotated(R"({"id":1,"result":{"content": [ ] ,"structuredContent":{"n":1.50}}})"),
            R"({"id":1,"result":{"content": [ {"type":"text","text":"a \"note\""}] ,"structuredContent":{"n":1.50}}})");
  EXPECT_EQ(annotated(R"({"id":1,"result":{"content":[{}]}})"),
            R"({"id":1,"result":{"content":[{},{"type":"text","text":"a \"note\""}]}})");
}

TEST(Annotate, AddsToAnErrorsMessage) {
  EXPECT_EQ(annotated(R"({"id":1,"error":{"message":"no" }})"), R"({"id":1,"error":{"message":"no\na \"note\"" }})");
}

TEST(Annotate, LeavesOtherResults) { EXPECT_EQ(annotated(R"({"id":1,"result":{"tools":[]}})"), "unchanged"); }

TEST(MakePrivate, CombinesWithANoteInEitherOrder) {
  const Inspected response(R"({"id":1,"result":{"cacheScope":"public","content":[]}})");
  EXPECT_EQ(mcp::apply(response.line, {*annotate(response.message(), "n"), *make_private(response.message())}),
            R"({"id":1,"result":{"cacheScope":"private","content":[{"type":"text","text":"n"}]}})");
  EXPECT_FALSE(make_private(Inspected(R"({"id":1,"result":{"cacheScope":"private"}})").message()));
}

TEST(Refusal, TakesTheFormOfItsMethodAndRevision) {
  EXPECT_EQ(refusal_of(R"({"id":9007199254740993,"method":"prompts/get"})"),
            R"({"jsonrpc":"2.0","id":9007199254740993,"error":{"code":-32603,"message":"no"}})");
  EXPECT_EQ(refusal_of(R"({"id":0,"method":"tools/call"})"),
            R"({"jsonrpc":"2.0","id":0,"result":{"content":[{"type":"text","text":"no"}],"isError":true}})");
  EXPECT_EQ(refusal_of(R"({"id":0,"method":"tools/call",)"
                       R"("params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}})"),
            R"({"jsonrpc":"2.0","id":0,"result":{"resultType":"complete",)"
            R"("content":[{"type":"text","text":"no"}],"isError":true}})");
}

TEST(ErrorResponse, OmitsANullIdAndIncludesData) {
  EXPECT_EQ(error_response("null", ErrorCode::unsupported_version, "no", "[1]"),
            R"({"jsonrpc":"2.0","error":{"code":-32022,"message":"no","data":[1]}})");
}

TEST(ErrorResponse, IsOneValidLineWhateverItsText) {
  EXPECT_EQ(error_response("", ErrorCode::parse, "\r\n\xff"),
            R"({"jsonrpc":"2.0","error":{"code":-32700,"message":"\r\n)"
            "\ufffd\"}}");
}

}  // namespace
}  // namespace papc::mcp
