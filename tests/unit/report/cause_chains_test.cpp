#include "report/cause_chains.h"

#include <gmock/gmock.h>

#include "samples.h"

namespace papc::report {
namespace {

// Returns the ids that were queried. Each chain has record 1 and the queried record.
std::vector<int64_t> collect_queried_ids(const std::deque<Entry>& entries, CauseChains& result) {
  std::vector<int64_t> ids;
  result = collect_cause_chains(entries, [&](int64_t id) {
    ids.push_back(id);
    return std::vector<TracedEntry>{{flow(1, "read", "/first"), {1}}, {flow(id, "write", "/last"), {id, {1}}}};
  });
  return ids;
}

TEST(CauseChains, ShareOneQueryUntilALabelChanges) {
  std::deque<Entry> entries;
  for (int64_t id = 10; id < 1000; ++id) entries.push_back(written_down(flow(id, "write", std::to_string(id))));
  entries[490] = sample(500, "raise", "server", "");
  CauseChains result;
  EXPECT_THAT(collect_queried_ids(entries, result), testing::ElementsAre(999, 499));
  EXPECT_EQ(result.chain_indexes.at(10), result.chain_indexes.at(499));
  EXPECT_NE(result.chain_indexes.at(499), result.chain_indexes.at(501));
  EXPECT_FALSE(result.chain_indexes.contains(500));
  EXPECT_THAT(result.earlier_entries, testing::ElementsAre(testing::Key(1)));
}

TEST(CauseChains, NeedNoQueryForARecordWithNoLabel) {
  Entry refused = flow(10, "write", "/unlisted");
  refused.verdict = "refused";
  CauseChains result;
  EXPECT_THAT(collect_queried_ids({refused}, result), testing::IsEmpty());
  EXPECT_EQ(result.chains.at(result.chain_indexes.at(10)).size(), 1);
}

TEST(CauseChains, KeepTheNewestAtTheQueryLimit) {
  std::deque<Entry> entries;
  for (size_t index = 0; index <= CauseChains::max_queries; ++index) {
    entries.push_back(written_down(flow(static_cast<int64_t>(index) + 10, "write", "/leak")));
    entries.back().compartment = index;
  }
  CauseChains result;
  EXPECT_EQ(collect_queried_ids(entries, result).size(), CauseChains::max_queries);
  EXPECT_FALSE(result.chain_indexes.contains(10));
  EXPECT_TRUE(result.chain_indexes.contains(11));
}

}  // namespace
}  // namespace papc::report
