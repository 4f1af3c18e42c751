#include <csignal>

#include "audit/codec.h"
#include "audited.h"
#include "base/error.h"

namespace papc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class AuditStoreTest : public Audited {
 protected:
  void break_disk() { tamper("CREATE TRIGGER full BEFORE INSERT ON records BEGIN SELECT RAISE(FAIL, 'no room'); END"); }
  void mend_disk() {
    tamper("DROP TRIGGER full");
    save();
  }
  void flood(Record record) {
    record.object.assign(4096, 'a');
    while (add(record) != 0) {
    }
  }
  std::vector<int64_t> parents_of(int64_t id) { return log({}, {}, id - 1).at(0).record.parents; }
};

Record full_record() {
  return {.refused = true,
          .uid = UINT32_MAX - 1,
          .compartment = UINT64_MAX,
          .pid = 7,
          .count = 2,
          .conversation = "chat",
          .principal = "analyst",
          .server = "files",
          .label = "finance,hr",
          .object_label = "hr",
          .reason = "write-down",
          .operation = "create",
          .object = std::string("/\xff\0'", 4),
          .process = "node",
          .calls = {1, 2},
          .action = "block",
          .channel = "tool",
          .zone = "shared",
          .recipient = "wim",
          .target = "/a",
          .items = "budget,pay",
          .exposed = "pay",
          .hash = "00ff",
          .risk = 0.85,
          .cost = -1.5,
          .privilege = 5,
          .quarantine = 9,
          .parents = {2}};
}

TEST_F(AuditStoreTest, KeepsEveryFieldAndNamesTheCalls) {
  add({.kind = RecordKind::call, .operation = "tools/call", .object = "write"});
  add({.kind = RecordKind::call, .operation = "ping"});
  Record flow = full_record();
  flow.id = add(flow);

  const AuditEntry entry = log().at(2);
  flow.time = entry.record.time;
  EXPECT_GT(flow.time, 0);
  EXPECT_EQ(entry.record, flow);
  EXPECT_THAT(entry.tools, ElementsAre("write", "ping"));
}

TEST(Codec, RefusesAnythingButAWholeRecord) {
  std::string bytes;
  encode(full_record(), bytes);
  Record record;
  for (size_t size = 0; size < bytes.size(); ++size) EXPECT_FALSE(decode(bytes.substr(0, size), record)) << size;
  EXPECT_FALSE(decode(bytes + "x", record));
  EXPECT_FALSE(decode(std::string(200, '\xff'), record));
  ASSERT_TRUE(decode(bytes, record));
  EXPECT_EQ(record, full_record());
}

TEST_F(AuditStoreTest, LosesAndRepeatsNothingWhenKilled) {
  const auto append_and_die = [&] {
    restart();
    add({});
    save();
    add({});
    static_cast<void>(raise(SIGKILL));
  };
  store_.reset();
  EXPECT_EXIT(append_and_die(), testing::KilledBySignal(SIGKILL), "");
  restart();
  add({});
  EXPECT_THAT(ids(), ElementsAre(1, 2, 3));
  EXPECT_THAT(verify().faults, IsEmpty());
}

TEST_F(AuditStoreTest, ASecondWriterWaitsForTheFirst) {
  auto second = std::async(std::launch::async, [&] { return AuditStore(directory_).append({}); });
  for (int i = 0; i < 20; ++i) {
    add({});
    save();
  }
  store_.reset();
  EXPECT_EQ(second.get(), 21);
}

TEST_F(AuditStoreTest, SavesManyLapsOfTheJournal) {
  constexpr int64_t count = 2 * Journal::capacity / 4096;
  for (int64_t id = 1; id <= count; ++id) {
    ASSERT_EQ(add({.kind = RecordKind::call, .object = std::string(5000, 'a')}), id);
    if (id % 1000 == 0) save();  // so that a slow disk cannot fill the journal
  }
  restart();
  const auto entries = log();
  ASSERT_EQ(entries.size(), count);
  EXPECT_EQ(entries.back().record.object, std::string(4096, 'a'));
}

TEST_F(AuditStoreTest, ReportsAFailureAndSavesTheBacklogAfterIt) {
  break_disk();
  add({.conversation = "chat"});
  add({.conversation = "chat"});
  EXPECT_THAT(ids(), IsEmpty());
  EXPECT_THAT(store_->failure(), HasSubstr("no room"));
  mend_disk();
  EXPECT_THAT(ids(), ElementsAre(1, 2));
  EXPECT_EQ(store_->failure(), "");
  EXPECT_THAT(parents_of(1), IsEmpty());
  EXPECT_THAT(verify().faults, IsEmpty());
}

TEST_F(AuditStoreTest, RecordsWhileAQueryRuns) {
  std::promise<void> started;
  std::promise<void> release;
  store_->read([&started, released = release.get_future().share()](AuditReader& reader) {
    reader.database().snapshot([&] {
      reader.extent();
      started.set_value();
      released.wait();
    });
  });
  started.get_future().wait();
  const int64_t id = add({});
  while (store_->unsaved_bytes() > 0) std::this_thread::yield();
  EXPECT_TRUE(AuditReader(directory_).record(id));
  release.set_value();
}

TEST_F(AuditStoreTest, AFloodOfAnyKindLeavesRoomForAnotherCompartmentsRefusal) {
  break_disk();
  for (const RecordKind kind : {RecordKind::flow, RecordKind::call, RecordKind::result, RecordKind::gap}) {
    for (const bool refused : {false, true}) flood({.kind = kind, .refused = refused, .compartment = 1});
  }
  const Record refusal{.refused = true, .compartment = 2, .server = "quiet", .object = std::string(4096, 'b')};
  const int64_t id = add(refusal);
  mend_disk();
  EXPECT_THAT(ids({.server = "quiet"}), ElementsAre(id));
}

TEST_F(AuditStoreTest, AFloodOfFlowsLeavesRoomForCallsAndAFloodOfCallsForTheirResults) {
  break_disk();
  flood({});
  EXPECT_NE(add({.kind = RecordKind::call, .object = std::string(4096, 'b')}), 0);
  flood({.kind = RecordKind::call});
  EXPECT_NE(add({.kind = RecordKind::result, .object = std::string(4096, 'b')}), 0);
}

TEST_F(AuditStoreTest, CountsTheRecordsThatItLostInAGap) {
  break_disk();
  const Record result{.kind = RecordKind::result, .compartment = 1, .server = "loud"};
  for (int lost = 0; lost < 3; ++lost) flood(result);
  mend_disk();
  const auto gaps = log({.kind = RecordKind::gap});
  ASSERT_EQ(gaps.size(), 1);
  EXPECT_EQ(gaps[0].record.count, 3);
  EXPECT_EQ(gaps[0].record.server, "loud");
  EXPECT_EQ(store_->tally().lost, 3);
}

TEST_F(AuditStoreTest, AParentIsTheConversationsPreviousRecord) {
  const int64_t first = add({.uid = 1, .conversation = "chat"});
  const int64_t other_user = add({.uid = 2, .conversation = "chat"});
  restart();
  const int64_t second = add({.uid = 1, .conversation = "chat", .parents = {other_user}});
  const int64_t end = add({.kind = RecordKind::end, .uid = 1, .conversation = "chat"});
  const int64_t afresh = add({.uid = 1, .conversation = "chat"});
  EXPECT_THAT(parents_of(other_user), IsEmpty());
  EXPECT_THAT(parents_of(second), ElementsAre(first, other_user));
  EXPECT_THAT(parents_of(end), ElementsAre(second));
  EXPECT_THAT(parents_of(afresh), IsEmpty());
}

TEST_F(AuditStoreTest, AReadsParentIsTheLastWriteThatWasAllowed) {
  add({.operation = "create", .object = "/a"});
  const int64_t renamed = add({.operation = "rename", .object = "/a"});
  add({.refused = true, .operation = "write", .object = "/a"});
  add({.operation = "write", .object = "/b"});
  const Record read{.operation = "read", .object = "/a"};
  EXPECT_THAT(parents_of(add(read)), ElementsAre(renamed));
  restart();
  EXPECT_THAT(parents_of(add(read)), ElementsAre(renamed));
  add({.operation = "remove", .object = "/a"});
  EXPECT_THAT(parents_of(add(read)), IsEmpty());
}

TEST_F(AuditStoreTest, RefusesALaterFormat) {
  tamper("PRAGMA user_version = 1000");
  EXPECT_THROW(restart(), Error);
}

}  // namespace
}  // namespace papc
