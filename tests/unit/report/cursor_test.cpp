#include "report/cursor.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "report/output.h"
#include "samples.h"

namespace papc::report {
namespace {

using testing::HasSubstr;

std::string warning(const Position& position, int64_t first, bool is_root) {
  const Entry entry = call(first, "tool");
  return check_continuity(position, first == 0 ? nullptr : &entry, is_root);
}

Position cursor_at(int64_t id) { return {id, call(id, "tool").time}; }

TEST(Continuity, IsSilentWhenNothingCanBeMissing) {
  EXPECT_EQ(warning({}, 500, true), "");
  EXPECT_EQ(warning(cursor_at(10), 10, false), "");
  EXPECT_EQ(warning(cursor_at(10), 11, false), "");
}

TEST(Continuity, TellsRootWhichRecordsWereRemoved) {
  EXPECT_THAT(warning(cursor_at(10), 20, true), HasSubstr("records 11 to 19 were removed"));
  EXPECT_THAT(warning({10}, 20, true), HasSubstr("records 11 to 19 were removed"));
}

TEST(Continuity, WarnsAUserOnlyWhenTheirOwnLastRecordIsGone) {
  EXPECT_THAT(warning(cursor_at(10), 20, false), HasSubstr("record 10 is no longer in the audit"));
  EXPECT_THAT(warning(cursor_at(10), 0, false), HasSubstr("record 10 is no longer in the audit"));
  EXPECT_EQ(warning({10}, 20, false), "");
}

TEST(Continuity, RefusesTheCursorOfAnotherAudit) {
  EXPECT_THROW(warning({10, "2020-01-01T00:00:00.000000Z"}, 10, true), Error);
}

TEST(Delivery, FailsIfAPipesReaderLeavesBytesBehind) {
  Pipe pipe = make_pipe();
  ASSERT_TRUE(write_all(pipe.writer.get(), "unread"));
  pipe.reader.reset();
  EXPECT_THROW(deliver(pipe.writer.get(), ""), Error);
}

}  // namespace
}  // namespace papc::report
