#include "audit/journal.h"

#include <fcntl.h>

#include "../storage/scratch.h"
#include "base/fd.h"

namespace papc {
namespace {

class JournalTest : public InScratch {
 protected:
  std::string path() const { return directory_ + "/journal"; }

  // Three of these fit in the ring, and a fourth wraps.
  static Record large(char fill) { return {.object = std::string(Journal::capacity / 10 * 3, fill)}; }
  static bool add(Journal& journal, Record record) { return journal.append(record); }

  static std::string fills_in(const Journal& journal) {
    std::string fills;
    for (uint64_t position = journal.start(); position < journal.end();) {
      Record record;
      if (!journal.read(position, record)) return fills + "!";
      fills += record.object == large(record.object.at(0)).object ? record.object.front() : '?';
    }
    return fills;
  }
};

TEST_F(JournalTest, RefusesWhatWouldOverwriteAnUnsavedRecord) {
  Journal journal(path(), 0, 1);
  for (const char fill : {'a', 'b', 'c'}) ASSERT_TRUE(add(journal, large(fill)));
  EXPECT_FALSE(add(journal, large('d')));
  Record small;
  EXPECT_FALSE(journal.append(small, Journal::capacity / 2));
  EXPECT_EQ(fills_in(journal), "abc");
  ASSERT_TRUE(journal.append(small));
  EXPECT_EQ(small.id, 4);
}

TEST_F(JournalTest, WrapsAndRecoversAcrossTheEnd) {
  Journal journal(path(), 0, 1);
  for (const char fill : {'a', 'b'}) ASSERT_TRUE(add(journal, large(fill)));
  journal.free_up_to(journal.end());
  for (const char fill : {'c', 'd', 'e'}) ASSERT_TRUE(add(journal, large(fill)));
  ASSERT_GT(journal.end(), Journal::capacity);
  EXPECT_EQ(fills_in(journal), "cde");

  Journal recovered(path(), journal.start(), 3);
  EXPECT_EQ(fills_in(recovered), "cde");
  Record next;
  ASSERT_TRUE(recovered.append(next));
  EXPECT_EQ(next.id, 6);
}

TEST_F(JournalTest, RecoversNothingOfAnEarlierLap) {
  Journal journal(path(), 0, 1);
  ASSERT_TRUE(add(journal, large('a')));
  EXPECT_EQ(fills_in(Journal(path(), Journal::capacity, 1)), "");
}

TEST_F(JournalTest, RecoversUpToATornRecord) {
  Journal journal(path(), 0, 1);
  for (const char fill : {'a', 'b', 'c'}) ASSERT_TRUE(add(journal, large(fill)));
  ASSERT_EQ(pwrite(open_file(path(), O_WRONLY).get(), "!", 1, Journal::capacity / 2), 1);

  Journal recovered(path(), 0, 1);
  EXPECT_EQ(fills_in(recovered), "a");
  ASSERT_TRUE(add(recovered, large('d')));
  EXPECT_EQ(fills_in(recovered), "ad");
}

}  // namespace
}  // namespace papc
