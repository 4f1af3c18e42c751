#include "audit/codec.h"
#include "audited.h"
#include "base/error.h"

namespace papc {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class VerifierTest : public Audited {
 protected:
  void write(int count) {
    for (int i = 0; i < count; ++i)
      add({.conversation = "chat", .operation = "write", .object = "/file-" + std::to_string(i)});
    save();
  }
  void cut_tail_after(int id) {
    const std::string last = std::to_string(id);
    tamper("DELETE FROM records WHERE id > " + last + "; UPDATE extent SET head_id = " + last +
           ", head_hash = (SELECT hash FROM records WHERE id = " + last + ")");
    restart();
  }
  // Each save retires a step.
  void retire(const Retention& retention) {
    store_->retain(retention);
    const auto floor = [&] { return ask([](AuditReader& reader) { return reader.extent().floor.id; }); };
    for (int64_t before = -1; std::exchange(before, floor()) != floor();) {
    }
    store_->retain({});
    save();
  }
};

TEST_F(VerifierTest, PassesAnEmptyStoreAndOneOfManySlices) {
  const Verification empty = verify();
  EXPECT_THAT(empty.faults, IsEmpty());
  write(9000);
  restart();
  write(1);
  const Verification result = verify(parse_link(to_string(empty.head)));
  EXPECT_THAT(result.faults, IsEmpty());
  EXPECT_EQ(result.records, 9001);
  EXPECT_EQ(parse_link(to_string(result.head)), result.head);
}

struct Tampering {
  const char* name;
  const char* sql;
  const char* fault;
};

class TamperingTest : public VerifierTest, public testing::WithParamInterface<Tampering> {};

TEST_P(TamperingTest, IsFound) {
  write(10);
  tamper(GetParam().sql);
  EXPECT_THAT(verify().faults, Contains(HasSubstr(GetParam().fault)));
}

INSTANTIATE_TEST_SUITE_P(
    , TamperingTest,
    testing::ValuesIn(std::initializer_list<Tampering>{
        {"Change", "UPDATE records SET body = replace(body, 'file-4', 'file-x') WHERE id = 5", "record 5 was changed"},
        {"Garbage", "UPDATE records SET body = x'' WHERE id = 5", "record 5 was changed"},
        {"Removal", "DELETE FROM records WHERE id = 5", "record 5 is missing"},
        {"RemovalOfTheFirst", "DELETE FROM records WHERE id < 3", "records 1 to 2 are missing"},
        {"RemovalOfTheLast", "DELETE FROM records WHERE id = 10", "record 10 is missing"},
        {"Swap", "UPDATE records SET id = -id WHERE id IN (4, 5); UPDATE records SET id = 9 + id WHERE id < 0",
         "record 4 was changed or moved"},
        {"Addition", "INSERT INTO records SELECT 11, body, hash FROM records WHERE id = 10", "record 11 is outside"},
        {"FakedRetention",
         "UPDATE extent SET floor_id = 3, floor_hash = (SELECT hash FROM records WHERE id = 3); DELETE FROM records "
         "WHERE id <= 3",
         "other than by retention"},
        {"ChangedHead", "UPDATE extent SET head_hash = 'x'", "stored head"},
        {"ClearedIndex", "UPDATE summaries SET bits = zeroblob(length(bits))", "out of the index"},
        {"RetimedIndex", "UPDATE summaries SET latest = 0", "out of the index"},
        {"RemovedIndex", "DELETE FROM summaries", "out of the index"}}),
    [](const auto& test) { return test.param.name; });

TEST_F(VerifierTest, FindsACutTailGivenAnEarlierHead) {
  write(10);
  const Link head = verify().head;
  cut_tail_after(7);
  EXPECT_THAT(verify().faults, IsEmpty());
  EXPECT_THAT(verify(head).faults, ElementsAre(HasSubstr("the tail was cut")));
  write(10);
  EXPECT_THAT(verify(head).faults, ElementsAre(HasSubstr("record 10 is not the given head")));
}

TEST_F(VerifierTest, FailsUnderAnotherKey) {
  write(1);
  std::filesystem::remove(directory_ + "/audit.key");
  restart();
  EXPECT_THAT(verify().faults, ElementsAre("record 1 was changed or moved"));
}

TEST_F(VerifierTest, RetentionBySizeKeepsTheLatestAndStillVerifies) {
  write(1);
  const Link early = verify().head;
  write(20'000);
  constexpr uint64_t size = 1 << 20;
  retire({.bytes = size});
  EXPECT_LE(store_->saved_bytes(), size);
  EXPECT_GT(store_->saved_bytes(), size / 2);
  const Verification result = verify(early);
  EXPECT_THAT(result.faults, IsEmpty());
  EXPECT_TRUE(result.earlier_head_retired);
  EXPECT_EQ(result.floor.id + result.records, 20'001);
  EXPECT_EQ(ids().at(0), result.floor.id + 1);
}

TEST_F(VerifierTest, RetentionByAgeForgetsWhatItRemovesAndTheChainGoesOn) {
  write(300);
  retire({.age = 1h});
  EXPECT_EQ(ids().size(), 300);
  const Link head = verify().head;
  retire({.age = 0s});
  restart();
  EXPECT_EQ(add({.conversation = "chat", .operation = "read", .object = "/file-1"}), 301);
  EXPECT_THAT(log().at(0).record.parents, IsEmpty());
  const Verification result = verify(head);
  EXPECT_THAT(result.faults, IsEmpty());
  EXPECT_FALSE(result.earlier_head_retired);
  EXPECT_EQ(result.records, 1);
}

TEST_F(VerifierTest, RetentionDoesNotHideABackdatedRecord) {
  write(3);
  std::string backdated;
  encode({.id = 1, .time = 1}, backdated);
  open_audit(directory_).prepare("UPDATE records SET body = ? WHERE id = 1").with(Blob{backdated}).step();
  retire({.age = 1h});
  EXPECT_THAT(verify().faults, ElementsAre(HasSubstr("up to 1 were removed or changed")));
}

TEST_F(VerifierTest, GoesOnWhenRetentionOvertakesIt) {
  write(9000);
  Verifier verifier({});
  const auto step = [&] { return ask([&](AuditReader& reader) { return verifier.step(reader); }); };
  ASSERT_TRUE(step());
  write(1);
  retire({.age = 0s});
  EXPECT_FALSE(step());
  EXPECT_THAT(verifier.result().faults, IsEmpty());
}

TEST(Link, RefusesWhatIsNotAHead) {
  for (const char* text : {"", "5", "5:", ":", "5:abc", "-1:", "x:00000000000000000000000000000000"})
    EXPECT_THROW(parse_link(text), Error) << text;
}

}  // namespace
}  // namespace papc
