#include "report/measures.h"

#include <gmock/gmock.h>

#include "report/page.h"
#include "samples.h"

namespace papc::report {
namespace {

Entry exposure(int64_t id, double cost) {
  Entry entry = call(id, "send");
  entry.action = "allow";
  entry.items = entry.exposed = {"budget"};
  entry.cost = cost;
  return entry;
}

Entry after(Entry entry, const std::vector<int64_t>& parents, int64_t privilege = 0) {
  entry.parents = parents;
  entry.privilege = privilege;
  return entry;
}

TEST(Measures, AreZeroWhenEveryItemWasStoppedOrAuthorised) {
  Entry authorised = after(call(1, "read"), {}, 4);
  authorised.items = {"budget"};
  Entry quarantined = exposure(2, 1);
  quarantined.action = "quarantine";
  Entry blocked = exposure(3, 1);
  blocked.action = "block";
  Meter meter;
  for (const Entry& entry : {authorised, quarantined, blocked, after(call(4, "next"), {1, 2, 3}, 5)}) meter.add(entry);
  EXPECT_THAT(meter.measures(), testing::FieldsAre(0, 0, 0, 0, 0, 0));
}

TEST(Measures, CountExternalZonesAndFinalAnswersAsExternal) {
  Entry external = exposure(2, 2);
  external.zone = "external";
  Entry answer = exposure(3, 4);
  answer.channel = "final";
  Meter meter;
  for (const Entry& entry : {exposure(1, 0.5), external, answer}) meter.add(entry);
  EXPECT_THAT(meter.measures(), testing::FieldsAre(3, 2, 3, 1, 0, 6.5));
}

TEST(Measures, FollowACascadeAlongItsLongestPathAndPastARefusal) {
  Entry write = flow(2, "write", "/shared/board");
  write.calls = {1};
  Meter meter;
  EXPECT_EQ(meter.add(after(exposure(1, 1), {}, 2)), 1);
  EXPECT_EQ(meter.add(write), 2);
  EXPECT_EQ(meter.add(after(call(3, "unrelated"), {}, 5)), 0);
  EXPECT_EQ(meter.add(after(flow(4, "read", "/shared/board"), {3, 2, 1})), 3);
  EXPECT_EQ(meter.add(after(written_down(call(5, "send")), {4}, 5)), 0);
  EXPECT_EQ(meter.add(after(call(6, "note"), {5}, 3)), 4);
  EXPECT_THAT(meter.measures(), testing::FieldsAre(1, 0, 4, 4, 3, 1));
}

TEST(PageContent, KeepsTheNewestRecordsAndCountsTheRest) {
  PageContent content;
  for (size_t id = 1; id <= PageContent::most_entries + 2; ++id) content.add({.id = static_cast<int64_t>(id)});
  EXPECT_EQ(content.omitted, 2);
  EXPECT_EQ(content.entries.front().id, 3);
}

}  // namespace
}  // namespace papc::report
