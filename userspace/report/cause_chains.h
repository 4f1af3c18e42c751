// The cause chains of a report's records, as the daemon's `audit why` gives them.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "report/entry.h"

namespace papc::report {

struct ChainStep {
  int64_t id = 0;
  std::vector<int64_t> causes;
  std::string stops;
};

// One line of the answer to `audit why`.
struct TracedEntry {
  Entry entry;
  ChainStep step;
};

struct CauseChains {
  static constexpr size_t max_queries = 5'000;
  static constexpr size_t max_steps = 250'000;

  // Oldest step first. The last step stands for each record that refers to the chain.
  std::vector<std::vector<ChainStep>> chains;
  std::map<int64_t, size_t> chain_indexes;   // by record id
  std::map<int64_t, Entry> earlier_entries;  // records of the chains that precede the report's, by id
};

// Returns the chain of the record with the given id, or nothing if it cannot be traced.
using ChainQuery = std::function<std::vector<TracedEntry>(int64_t)>;

// Traces the records whose outcome is not `allowed`, newest first, up to `max_queries` and `max_steps`. Records that
// must have the same causes share one query.
CauseChains collect_cause_chains(const std::deque<Entry>& entries, const ChainQuery& query_chain);

}  // namespace papc::report
