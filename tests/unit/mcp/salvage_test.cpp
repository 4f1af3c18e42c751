#include "mcp/salvage.h"

#include <gtest/gtest.h>

namespace papc::mcp {
namespace {

Salvage salvaged(std::string_view text) {
  Salvage salvage;
  salvage.feed(text);
  return salvage;
}

TEST(Salvage, ReadsOnlyTheOutermostObject) {
  const Salvage answer = salvaged(R"({"id" : "a b", "result":{"id":1,"method":"m"},"text":"\\\",\"id\":2,"})");
  EXPECT_EQ(answer.id(), R"("a b")");
  EXPECT_FALSE(answer.has_method());
  const Salvage request = salvaged(R"({"method":"m","id":-7,"params":{"cut sh)");
  EXPECT_EQ(request.id(), "-7");
  EXPECT_TRUE(request.has_method());
}

TEST(Salvage, TellsTheMessagesOfABatchApart) {
  const auto parts = salvaged(R"([{"id":1.5,"result":[{"id":9}]}, {"method":"m","id":2},{"error":{"cut sh)").parts();
  ASSERT_EQ(parts.size(), 3);
  EXPECT_TRUE(parts[0].id == "1.5" && parts[0].has_outcome && !parts[0].has_method);
  EXPECT_TRUE(parts[1].id == "2" && !parts[1].has_outcome && parts[1].has_method);
  EXPECT_TRUE(parts[2].id.empty() && parts[2].has_outcome);
}

TEST(Salvage, NoticesTextAroundAMessage) {
  EXPECT_FALSE(salvaged(R"( {"id":1,"result":?} )").is_embedded());
  for (const char* line : {R"(Sent {"id":1})", R"([info] {"id":1})", R"({"id":1} sent)"}) {
    EXPECT_TRUE(salvaged(line).is_embedded()) << line;
    EXPECT_EQ(salvaged(line).id(), "1") << line;
  }
}

TEST(Salvage, GivesNoIdThatWouldBreakTheErrorItGoesInto) {
  for (const std::string id : {"", "-", "01", "1x", "{}", "\"\xff\"", "\"\r\"", R"("\x")", R"("a""b")"})
    EXPECT_EQ(salvaged(R"({"id":)" + id + "}").id(), "") << id;
}

}  // namespace
}  // namespace papc::mcp
