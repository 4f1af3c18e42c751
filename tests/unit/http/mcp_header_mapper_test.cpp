#include "http/mcp_header_mapper.h"

#include <gmock/gmock.h>

#include "http/body.h"

namespace papc::http {
namespace {

mcp::OwnedMessage request(const std::string& method, const std::string& params) {
  return *mcp::Inspector().own(R"({"id":1,"method":")" + method + R"(","params":{)" + params +
                               R"(,"_meta":{"io.modelcontextprotocol/protocolVersion":"v"}}})");
}

McpHeaderMapper make_header_mapper() {
  McpHeaderMapper header_mapper;
  header_mapper.update_tools(R"({"tools": [ 7, {"name": "t", "inputSchema": {"properties": {
      "n": {"x-mcp-header": "N"} , "in": {"properties": {"flag": {"x-mcp-header": "Flag"}}},
      "bad": {"x-mcp-header": "A\r\nB"}, "list": {"items": {"x-mcp-header": "Item"}} } } } ]})");
  return header_mapper;
}

TEST(Body, GivesEachPartExactly) {
  std::vector<std::string_view> texts;
  for (const Part& part : split_json(R"([ {"a": [1, "]"] } , [ ] ,"s\" " , -1.50 ,{}, null ])"))
    texts.push_back(part.json);
  EXPECT_THAT(texts, testing::ElementsAre(R"({"a": [1, "]"] })", "[ ]", R"("s\" ")", "-1.50", "{}", "null"));
  EXPECT_EQ(find_member(R"({"x":{"k":1},"\u006b":{"y":[2]}})", "k"), R"({"y":[2]})");
}

TEST(Body, IsSkimmedOnlyWhereItsEndsSettleTheId) {
  for (const char* line :
       {R"({"jsonrpc":"2.0","id":12,"result":{"id":3}})", R"({"result":{"id":3},"jsonrpc":"2.0","id":12})"}) {
    EXPECT_EQ(skim_response(line)->id, "12");
    EXPECT_EQ(skim_response(line)->result, R"({"id":3})");
  }
  for (const char* line :
       {R"({"jsonrpc":"2.0","id":1.5,"result":{}})", R"({"jsonrpc":"2.0","id":1,"method":"m"})",
        R"({"result":{},"jsonrpc":"2.0","id":-1})", R"({"result":{},"id":1,"x":{"y":0,"jsonrpc":"2.0","id":2}})"}) {
    EXPECT_FALSE(skim_response(line)) << line;
  }
}

TEST(Body, IsNotSkimmedIntoAResultThatCannotBeParsed) {
  EXPECT_FALSE(skim_response(R"({"jsonrpc":"2.0","id":1,"result":{"_meta":{}},"subscriptionId":2})"));
  EXPECT_FALSE(skim_response(R"({"result":{"_meta":{}},"subscriptionId":2,"jsonrpc":"2.0","id":1})"));
}

TEST(McpHeaderMapper, EncodesWhatAHeaderCannotCarry) {
  EXPECT_EQ(encode_field_value("us west"), "us west");
  EXPECT_EQ(encode_field_value(" a"), "=?base64?IGE=?=");
  EXPECT_EQ(encode_field_value("a\nb"), "=?base64?YQpi?=");
  EXPECT_EQ(encode_field_value("é"), "=?base64?w6k=?=");
  EXPECT_EQ(encode_field_value("=?base64?a?="), "=?base64?PT9iYXNlNjQ/YT89?=");
}

TEST(McpHeaderMapper, RepeatsTheNameAndTheMarkedArguments) {
  const std::string start = "MCP-Protocol-Version: v\r\nMcp-Method: ";
  const auto call =
      request("tools/call", R"("name":"t","arguments":{"n":4.2e1,"in":{"flag":true},"bad":"x","list":["y"]})");
  EXPECT_EQ(make_header_mapper().format_headers(call.message),
            start + "tools/call\r\nMcp-Name: t\r\nMcp-Param-N: 42\r\nMcp-Param-Flag: true\r\n");
  EXPECT_EQ(make_header_mapper().format_headers(request("resources/read", R"("name":"t","uri":"a:\/b")").message),
            start + "resources/read\r\nMcp-Name: a:/b\r\n");

  McpHeaderMapper header_mapper = make_header_mapper();
  header_mapper.update_tools(R"({"tools":[{"name":"t"}]})");
  EXPECT_EQ(header_mapper.format_headers(call.message), start + "tools/call\r\nMcp-Name: t\r\n");
}

TEST(McpHeaderMapper, ComparesNumbersAsNumbersAndWantsNoHeaderForNull) {
  const auto call = request("tools/call", R"("name":"t","arguments":{"n":9007199254740991,"in":{"flag":null}})");
  Head head{.fields = {{"mcp-protocol-version", "v"},
                       {"mcp-method", "tools/call"},
                       {"mcp-name", "=?base64?dA==?="},
                       {"mcp-param-n", "9007199254740991.0"}}};
  EXPECT_EQ(make_header_mapper().find_mismatch(head, call.message), "");
  head.fields["mcp-param-flag"] = "true";
  EXPECT_EQ(make_header_mapper().find_mismatch(head, call.message), "Mcp-Param-Flag");
  head.fields["mcp-param-n"] = "9007199254740990";
  EXPECT_EQ(make_header_mapper().find_mismatch(head, call.message), "Mcp-Param-N");
}

}  // namespace
}  // namespace papc::http
