#include "mcp/message.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "base/chunk.h"
#include "inspected.h"

namespace papc::mcp {
namespace {

using testing::HasSubstr;

std::string with_params(const std::string& params) { return R"({"id":1,"method":"m","params":)" + params + "}"; }

TEST(Inspector, ReadsARequestThroughItsEscapes) {
  const Inspected call(R"( {"id" : "1" , "m\u0065thod":"tools\u002fcall","params":{"name":"r\u0065ad"}} )");
  EXPECT_EQ(call.message().type, Message::Type::request);
  EXPECT_EQ(call.message().id, R"("1")");
  EXPECT_EQ(call.message().method, "tools/call");
  EXPECT_EQ(call.message().name, "read");
}

TEST(Inspector, TellsTheMessagesOfABatchApart) {
  const Inspected batch(R"([{"method":"a"} , {"id":0,"result":{"isError":true}},{"id":null,"error":{}}])");
  ASSERT_EQ(batch.found.messages.size(), 3);
  EXPECT_TRUE(batch.found.batch);
  EXPECT_EQ(batch.message().type, Message::Type::notification);
  EXPECT_EQ(batch.message().text, R"({"method":"a"})");
  for (const size_t i : {1, 2}) {
    EXPECT_EQ(batch.found.messages[i].type, Message::Type::response);
    EXPECT_TRUE(batch.found.messages[i].failed);
  }
}

TEST(Inspector, TakesNoPartOfTheEnvelopeFromThePayload) {
  const Inspected call(with_params(R"({"arguments":{"id":2,"method":"n","name":"inner"}})"));
  EXPECT_EQ(call.message().id, "1");
  EXPECT_EQ(call.message().method, "m");
  EXPECT_EQ(call.message().name, "");
}

TEST(Inspector, CountsAllButTheProtocolsMetadataAsPayload) {
  for (const char* params : {"{}", R"({"_meta":{"progressToken":1,"io.modelcontextprotocol/protocolVersion":"v"}})"})
    EXPECT_FALSE(Inspected(with_params(params)).message().has_payload) << params;
  for (const char* params : {R"({"cursor":"a"})", R"({"_meta":{"a":1}})", R"({"_meta":"a"})", "[1]", R"({},"a":{})"})
    EXPECT_TRUE(Inspected(with_params(params)).message().has_payload) << params;
}

TEST(Inspector, FindsTheOutcomeOfAFinishedTaskOnly) {
  const auto make_response = [](const std::string& members) {
    return R"({"id":1,"result":{)" + members + R"(,"result":{"content":[1],"structuredContent":{},"isError":true}}})";
  };
  const Inspected finished(make_response(R"("taskId":"t","status":"completed")"));
  EXPECT_TRUE(finished.message().has_task_outcome && finished.message().failed);
  EXPECT_FALSE(finished.message().creates_task);
  EXPECT_EQ(finished.message().content, "[1]");
  EXPECT_EQ(finished.message().structured, "{}");
  for (const char* members : {R"("taskId":"t","status":"working")", R"("status":"completed")"}) {
    const Inspected other(make_response(members));
    EXPECT_FALSE(other.message().has_task_outcome || other.message().failed) << members;
    EXPECT_EQ(other.message().content, "") << members;
  }
}

TEST(Inspector, AcceptsAllThatJsonAllows) {
  for (const char* value : {"-0.5e+10", "1E-999", "123456789012345678901234567890", R"("\ud83d")", R"("\\")",
                            R"("\u0000\/\b\f\n\r\t\"")", "[ ]", R"([{"a":1},{"a":{"a":1}}])", "null"})
    EXPECT_EQ(Inspected(with_params(value)).found.fault, "") << value;
}

TEST(Inspector, RefusesValuesThatAreNotJson) {
  for (const char* value : {"01",    "1.",    "-",           "+1",        "1e",     "1e+-1",       "NaN",
                            "tru",   "nulll", R"("\x")",     R"("\u12")", "\"\t\"", "'a'",         "[1,]",
                            "[1 2]", "[}",    R"({"a":1,})", R"({"a"})",  "{1:1}",  R"({"\x":1})", R"("a":1)"})
    EXPECT_THAT(Inspected(with_params(value)).found.fault, HasSubstr("not valid JSON")) << value;
}

TEST(Inspector, RefusesLinesThatParsersReadDifferently) {
  const std::vector<std::pair<std::string, const char*>> cases{
      {with_params(R"([{"a":1,"b":2,"\u0061":3}])"), "same key twice"},
      {with_params("\r{}"), "carriage return"},
      {with_params("\"\xed\xa0\x80\""), "UTF-8"},
      {R"({"id":1,"method":"ping","Method":"tools/call"})", "letter case"},
      {R"({"id":1,"method":"a","params":{},"paramſ":{}})", "letter case"},
      {with_params(R"({"name":"read","Name":"write"})"), "letter case"},
      {with_params(R"({"Arguments":{}})"), "letter case"},
      {with_params(R"([{"\ud800":1}])"), "not valid JSON"},
      {R"({"method":"a"}{"method":"b"})", "text after"},
      {R"({"id":1,"method":"a","result":{}})", "exactly one"},
      {R"({"id":1,"result":{},"error":{}})", "exactly one"},
      {R"({"id":1})", "exactly one"},
      {R"({"id":{},"method":"a"})", "its id"},
      {R"({"id":1,"method":""})", "its method"},
      {R"([[{"method":"a"}]])", "not a JSON-RPC message"},
      {"[]", "empty"},
  };
  for (const auto& [line, fault] : cases) EXPECT_THAT(Inspected(line).found.fault, HasSubstr(fault)) << line;
}

TEST(Inspector, FindsARepeatedKeyInAnObjectOfAnySize) {
  for (const std::string first : {"", "k"}) {
    std::string open = R"({")" + first + R"(":0)";
    const std::string repeat = R"(,")" + first + R"(":0})";
    for (int size = 1; size < 30; ++size) {
      EXPECT_EQ(Inspected(with_params(open + "}")).found.fault, "") << open;
      EXPECT_THAT(Inspected(with_params(open + repeat)).found.fault, HasSubstr("same key twice")) << open;
      open += R"(,"k)" + std::to_string(size) + R"(":0)";
    }
  }
}

TEST(Inspector, LimitsDepth) {
  const auto nested = [](size_t depth) { return with_params(std::string(depth, '[') + std::string(depth, ']')); };
  EXPECT_EQ(Inspected(nested(max_depth - 1)).found.fault, "");
  EXPECT_THAT(Inspected(nested(max_depth)).found.fault, HasSubstr("nested"));
}

TEST(Inspector, AcceptsNoMutantThatAnotherParserRefuses) {
  const std::string original = with_params(R"({"a":[1,-2.5,true,null,"b\n",[],{}],"c":{"d":"e","f":[{"g":0}]}})");
  constexpr std::string_view alphabet = "{}[]\",:\\ 0-+.tn\t\x01";
  std::minstd_rand random(1);
  int accepted = 0;
  for (int round = 0; round < 100'000; ++round) {
    std::string line = original;
    for (int edits = 1 + round % 3; edits > 0; --edits) {
      const size_t at = random() % line.size();
      const size_t removed = random() % 3;
      const size_t added = random() % 2;
      line.replace(at, removed, added, alphabet[random() % alphabet.size()]);
    }
    if (!Inspected(line).found.fault.empty()) continue;
    ++accepted;
    ASSERT_TRUE(nlohmann::json::accept(line)) << line;
  }
  EXPECT_GT(accepted, 1000);
}

TEST(Inspector, LimitsABatch) {
  std::string batch = R"([{"method":"a"})";
  for (size_t count = 1; count < max_batch; ++count) batch += R"(,{"method":"a"})";
  EXPECT_EQ(Inspected(batch + "]").found.messages.size(), max_batch);
  EXPECT_THAT(Inspected(batch + ",0]").found.fault, HasSubstr("batch of more than"));
}

// What nlohmann's parser makes of it, but for the carriage return, which that takes for a blank.
bool is_sound(const std::string& line) {
  using Parsed = nlohmann::json::parse_event_t;
  std::vector<std::set<std::string>> keys;
  bool repeats = false;
  const auto note = [&](int /*depth*/, Parsed event, nlohmann::json& value) {
    if (event == Parsed::object_start) keys.emplace_back();
    if (event == Parsed::key) repeats |= !keys.back().insert(value.get<std::string>()).second;
    if (event == Parsed::object_end) keys.pop_back();
    return true;
  };
  return !nlohmann::json::parse(line, note, false).is_discarded() && !repeats;
}

TEST(Inspector, AgreesWithAnotherParserAtEachWidthHoweverALineArrives) {
  const std::vector<std::string> texts{"a", "\\u0061",         "\\\\", "\\\"", "\\n", "é", "😀", ",", ":", "}", "\\/",
                                       " ", "0123456789abcdef"};
  const std::vector<std::string> scalars{"0", "-12.5e3", "true", "false", "null", " 7\t"};
  std::minstd_rand random(2);
  const auto string = [&] {
    std::string text = "\"";
    for (size_t left = random() % (random() % 8 == 0 ? 60 : 5); left > 0; --left)
      text += texts[random() % texts.size()];
    return text + "\"";
  };
  const std::function<std::string(int)> value = [&](int depth) {
    const size_t kind = random() % (depth == 0 ? 2 : 5);
    if (kind < 2) return kind == 0 ? string() : scalars[random() % scalars.size()];
    std::string members;
    for (size_t left = random() % 6; left > 0; --left)
      members += (members.empty() ? "" : ",") + (kind == 2 ? "" : string() + ":") + value(depth - 1);
    return kind == 2 ? "[" + members + "]" : "{" + members + "}";
  };
  constexpr std::string_view damage = "{}[]\",:\\u -\t\x01\x80\xc3";
  const size_t widest = chunk::width;
  int sound = 0;
  constexpr int rounds = 3000;
  for (int round = 0; round < rounds; ++round) {
    chunk::width = std::max<size_t>(16, widest >> round % 3);
    std::string inside = "[" + value(3);
    while (round % 100 == 0 && inside.size() < 20'000) inside += "," + string();
    if (round % 2 == 1)
      inside.replace(random() % inside.size(), random() % 2, random() % 2, damage[random() % damage.size()]);
    const Inspected whole(with_params(inside + "]"));
    ASSERT_EQ(whole.found.fault.empty(), is_sound(std::string(whole.line))) << whole.found.fault << ": " << whole.line;

    SyntaxCheck begun;
    for (size_t size = 0; size < whole.line.size(); size += random() % 100) {
      const std::vector<char> moved(whole.line.begin(), whole.line.begin() + size);
      begun.advance({moved.data(), size});
    }
    const Inspection pieced = Inspector::inspect({.text = whole.line}, begun);
    ASSERT_EQ(pieced.fault.empty(), whole.found.fault.empty()) << whole.line;
    if (!pieced.fault.empty()) continue;
    ++sound;
    ASSERT_EQ(pieced.messages.at(0).params, whole.message().params);
  }
  chunk::width = widest;
  EXPECT_GT(sound, rounds / 4);
  EXPECT_LT(sound, rounds * 3 / 4);
}

TEST(IdKey, IsEqualForTheSpellingsThatAServerMayAnswerWith) {
  EXPECT_EQ(id_key("9007199254740993"), id_key("9007199254740992"));
  EXPECT_EQ(id_key("1e2"), id_key("100"));
  EXPECT_EQ(id_key("-0"), id_key("0"));
  EXPECT_EQ(id_key(R"("\u0041")"), id_key(R"("A")"));
  EXPECT_NE(id_key(R"("1")"), id_key("1"));
  EXPECT_NE(id_key("null"), id_key("0"));
}

}  // namespace
}  // namespace papc::mcp
