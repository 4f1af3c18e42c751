#include "audit/codec.h"
#include "audited.h"

namespace papc {
namespace {

class UserShareTest : public Audited {
 protected:
  static constexpr uint32_t flooding_uid = 1;
  static constexpr uint32_t quiet_uid = 2;
  static constexpr uint64_t max_audit_bytes = 1 << 20;

  void limit_size() {
    store_->set_user_share(0.25);
    store_->retain({.bytes = max_audit_bytes});
  }

  // Adds 3 MiB for the flooding user, and a few refusals for the quiet one. Returns the ids of those.
  std::vector<int64_t> add_flood() {
    std::vector<int64_t> refusal_ids;
    for (int index = 0; index < 3000; ++index) {
      if (index % 700 == 0) refusal_ids.push_back(add({.refused = true, .uid = quiet_uid, .server = "quiet"}));
      add({.refused = true, .uid = flooding_uid, .object = std::string(1000, 'a')});
      if (index % 500 == 0) save();
    }
    save();
    return refusal_ids;
  }
};

TEST_F(UserShareTest, AFloodEvictsOnlyItsOwnRecordsAcrossRestarts) {
  limit_size();
  std::vector<int64_t> expected_ids = add_flood();
  restart();
  limit_size();
  expected_ids.append_range(add_flood());

  EXPECT_EQ(ids({.server = "quiet"}), expected_ids);
  EXPECT_LE(store_->saved_bytes(), max_audit_bytes);
  EXPECT_THAT(verify().faults, testing::IsEmpty());
  uint64_t flood_count = 0;
  for (const AuditEntry& entry : log()) flood_count += entry.record.uid == flooding_uid ? entry.record.count : 0;
  EXPECT_EQ(flood_count, 6000);
  EXPECT_LE(ids({.kind = RecordKind::gap}).size(), expected_ids.size() + 1);
}

TEST_F(UserShareTest, AnEvictedHeadIsReportedAsRetired) {
  limit_size();
  add({.uid = quiet_uid});
  add({.uid = flooding_uid});
  add({.uid = flooding_uid});
  const Link head = verify().head;
  add({.uid = flooding_uid});
  add_flood();
  const Verification result = verify(head);
  EXPECT_THAT(result.faults, testing::IsEmpty());
  EXPECT_TRUE(result.earlier_head_retired);
}

TEST_F(UserShareTest, AGapDoesNotHideTheDeletionOfTheRecordBeforeIt) {
  limit_size();
  const int64_t refusal_id = add_flood().at(1);
  tamper("DELETE FROM records WHERE id = " + std::to_string(refusal_id));
  EXPECT_THAT(verify().faults, testing::Not(testing::IsEmpty()));
}

TEST_F(UserShareTest, AChangedGapDoesNotVerify) {
  limit_size();
  add_flood();
  Record gap = log({.kind = RecordKind::gap}).at(0).record;
  --gap.count;
  std::string body;
  encode(gap, body);
  open_audit(directory_).prepare("UPDATE records SET body = ? WHERE id = ?").with(Blob{body}, gap.id).step();
  EXPECT_THAT(verify().faults, testing::Not(testing::IsEmpty()));
}

TEST_F(UserShareTest, RetentionByAgeRemovesGapsAndKeepsTheSeal) {
  limit_size();
  add_flood();
  store_->retain({.age = std::chrono::nanoseconds(0)});
  while (!ids().empty()) save();
  EXPECT_THAT(verify().faults, testing::IsEmpty());
}

TEST_F(UserShareTest, UsersWhoFillTheJournalLeaveSpaceForEveryKindOfAnotherUser) {
  tamper("CREATE TRIGGER full BEFORE INSERT ON records BEGIN SELECT RAISE(FAIL, 'full'); END");
  const std::string object(4096, 'a');
  const auto fill_journal = [&](uint32_t uid) {
    for (uint64_t compartment = 0; compartment < 512; ++compartment) {
      while (
          add({.kind = RecordKind::launch, .refused = true, .uid = uid, .compartment = compartment, .object = object}))
        continue;
    }
  };
  fill_journal(flooding_uid);
  EXPECT_EQ(add({.kind = RecordKind::call, .uid = flooding_uid, .object = object}), 0);
  for (const RecordKind kind : {RecordKind::flow, RecordKind::call, RecordKind::result, RecordKind::launch})
    EXPECT_NE(add({.kind = kind, .uid = quiet_uid, .object = object}), 0);
  fill_journal(flooding_uid + 100);
  EXPECT_NE(add({.refused = true, .uid = quiet_uid, .object = object}), 0);
}

}  // namespace
}  // namespace papc
