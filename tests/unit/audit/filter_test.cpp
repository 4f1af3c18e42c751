#include <random>

#include "audited.h"

namespace papc {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using FilterTest = Audited;

TEST_F(FilterTest, APathMatchesWholeComponentsOfObjectsAndTargets) {
  for (const char* object : {"/srv/a", "/srv/a/b", "/srv/ab", "1.2.3.4:80"}) add({.object = object});
  add({.kind = RecordKind::call, .object = "/srv/a"});
  add({.kind = RecordKind::call, .target = "/srv/a/c"});
  EXPECT_THAT(ids({.path = "/srv/a"}), ElementsAre(1, 2, 6));
  EXPECT_THAT(ids({.path = "/"}), ElementsAre(1, 2, 3, 6));
}

TEST_F(FilterTest, APeerMatchesWithOrWithoutItsPort) {
  for (const char* object : {"10.0.0.1:80", "10.0.0.1:81", "10.0.0.11:80", "[::1]:80", "/run/s"})
    add({.operation = "connect", .object = object});
  add({.operation = "read", .object = "/run/s"});
  EXPECT_THAT(ids({.peer = "10.0.0.1"}), ElementsAre(1, 2));
  EXPECT_THAT(ids({.peer = "10.0.0.1:81"}), ElementsAre(2));
  EXPECT_THAT(ids({.peer = "[::1]"}), ElementsAre(4));
  EXPECT_THAT(ids({.peer = "/run/s"}), ElementsAre(5));
}

TEST_F(FilterTest, TimesIncludeTheStartAndNotTheEnd) {
  for (int i = 0; i < 3; ++i) {
    add({});
    save();
  }
  const auto all = log();
  EXPECT_THAT(ids({.since = all.at(1).record.time, .until = all.at(2).record.time}), ElementsAre(2));
}

TEST_F(FilterTest, WithheldTextMatchesNothingAndIsNotShown) {
  const int64_t call = add({.kind = RecordKind::call,
                            .uid = 5,
                            .label = "finance",
                            .operation = "x",
                            .object = "tool",
                            .recipient = "who",
                            .target = "/spelled",
                            .hash = "00"});
  add({.uid = 5,
       .conversation = "chat",
       .label = "finance",
       .operation = "read",
       .object = "/spelled",
       .process = "p"});
  add({.uid = 5, .conversation = "chat", .object_label = "finance", .operation = "connect", .object = "10.0.0.1:80"});
  add({.uid = 5, .operation = "read", .object = "/plain", .calls = {call}});
  const Viewer cleared{5, {"finance"}};
  const Viewer uncleared{5, {"hr"}};
  EXPECT_THAT(ids({.path = "/spelled"}, cleared), ElementsAre(1, 2));
  EXPECT_THAT(ids({.path = "/"}, uncleared), ElementsAre(4));
  EXPECT_THAT(ids({.peer = "10.0.0.1"}, cleared), ElementsAre(3));
  EXPECT_THAT(ids({.peer = "10.0.0.1"}, uncleared), IsEmpty());
  EXPECT_THAT(ids({.uid = 5}, {6, {"finance"}}), IsEmpty());

  const auto shown = log({}, uncleared);
  const Record& first = shown.at(0).record;
  EXPECT_THAT((std::array{first.operation, first.object, first.recipient, first.target, first.hash,
                          shown.at(1).record.process, shown.at(3).tools.at(0)}),
              testing::Each("(withheld)"));
  EXPECT_THAT(shown.at(2).record.parents, IsEmpty());
}

TEST_F(FilterTest, AnOwnerReachesWhatItsDataIsWrittenOrShownTo) {
  add({.label = "finance", .operation = "read", .object = "/a"});
  add({.refused = true, .label = "finance", .operation = "write", .object = "/b"});
  add({.kind = RecordKind::raise, .label = "finance,hr", .object_label = "hr", .operation = "server"});
  add({.label = "finance2", .operation = "write", .object = "/c"});
  const std::array reached{add({.label = "finance", .operation = "connect", .object = "10.0.0.1:80"}),
                           add({.object_label = "finance", .operation = "create", .object = "/d"}),
                           add({.kind = RecordKind::raise, .object_label = "finance", .operation = "conversation"}),
                           add({.kind = RecordKind::call, .label = "finance", .recipient = "auditor"}),
                           add({.kind = RecordKind::review, .label = "finance", .operation = "approve"}),
                           add({.kind = RecordKind::release, .label = "finance", .operation = "approved"})};
  EXPECT_THAT(ids({.reached = "finance"}), testing::ElementsAreArray(reached));
}

TEST_F(FilterTest, TheIndexFindsWhatAScanFinds) {
  std::mt19937 random(testing::UnitTest::GetInstance()->random_seed());
  const auto name = [&](unsigned choices) { return "n" + std::to_string(random() % choices); };
  for (int i = 0; i < 3000; ++i) {
    add({.refused = random() % 50 == 0,
         .uid = static_cast<uint32_t>(random() % 3),
         .conversation = name(400),
         .principal = name(3),
         .server = name(400),
         .label = name(400) + "," + name(400),
         .operation = "write",
         .object = "/" + name(400) + "/" + name(9)});
    if (random() % 300 == 0) save();  // so that blocks are filled over several batches
  }
  const auto all = log();
  ASSERT_EQ(all.size(), 3000);
  size_t matches = 0;
  for (int round = 0; round < 100; ++round) {
    AuditFilter filter;
    std::string& field =
        *std::array{&filter.conversation, &filter.server, &filter.owner, &filter.reached, &filter.path}.at(round % 5);
    field = (&field == &filter.path ? "/" : "") + name(400);
    if (round % 3 == 0) filter.refused = round % 2 == 0;
    if (round % 4 == 0) filter.principal = name(3);
    const Viewer viewer = round % 7 == 0 ? Viewer{1} : Viewer{};
    std::vector<int64_t> scanned;
    for (const AuditEntry& entry : all) {
      if (entry.record.id > round && filter.matches(entry.record, viewer)) scanned.push_back(entry.record.id);
    }
    ASSERT_EQ(ids(filter, viewer, round), scanned) << "round " << round;
    matches += scanned.size();
  }
  EXPECT_GT(matches, 100);
}

}  // namespace
}  // namespace papc
