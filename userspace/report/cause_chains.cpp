#include "report/cause_chains.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace papc::report {
namespace {

// All that audit/why.cpp reads of the record that it starts from. The last member is the id of the latest record that
// changed a label in its conversation, or its own id if it may have read what another record wrote.
using ChainKey = std::tuple<std::string, std::string, std::string, std::string, int64_t, std::string, uint64_t, Names,
                            Names, int64_t>;

struct ConversationHistory {
  int64_t last_label_change = 0;
  const Entry* last_entry = nullptr;
};

bool changes_label(const Entry& entry) {
  return entry.verdict == "allowed" && (entry.kind == "launch" || entry.kind == "raise" || entry.kind == "end");
}

bool reads_label(const Entry& entry) {
  return entry.verdict == "allowed" && reads_object(entry) && !entry.object_label.empty();
}

// With no owner to trace, a record's chain is the record alone.
bool may_have_causes(const Entry& entry) {
  return !entry.label.empty() || reads_label(entry) || entry.kind == "launch";
}

// A read's parents are its conversation's previous record and its object's last write.
bool may_follow_write(const Entry& read, const Entry* previous) {
  return std::ranges::any_of(read.parents, [&](int64_t parent) {
    return previous == nullptr || parent != previous->id || writes_object(*previous);
  });
}

// The ids of the records to trace, in groups with equal chains, newest group first.
std::vector<std::vector<int64_t>> group_by_chain(const std::deque<Entry>& entries) {
  std::map<std::pair<int64_t, std::string_view>, ConversationHistory> histories;
  std::map<ChainKey, std::vector<int64_t>> groups;
  for (const Entry& entry : entries) {
    ConversationHistory& history = histories[{entry.uid, entry.conversation}];
    const Entry* previous = std::exchange(history.last_entry, &entry);
    if (changes_label(entry)) history.last_label_change = entry.id;
    if (outcome_of(entry) == Outcome::allowed || !may_have_causes(entry)) continue;
    const int64_t version =
        reads_label(entry) && may_follow_write(entry, previous) ? entry.id : history.last_label_change;
    const ChainKey key{entry.kind,         entry.verdict,     entry.operation, entry.reason,       entry.uid,
                       entry.conversation, entry.compartment, entry.label,     entry.object_label, version};
    groups[key].push_back(entry.id);
  }
  std::vector<std::vector<int64_t>> sorted_groups;
  sorted_groups.reserve(groups.size());
  for (auto& [key, ids] : groups) sorted_groups.push_back(std::move(ids));
  std::ranges::sort(sorted_groups, std::greater(), [](const auto& ids) { return ids.back(); });
  return sorted_groups;
}

}  // namespace

CauseChains collect_cause_chains(const std::deque<Entry>& entries, const ChainQuery& query_chain) {
  CauseChains result;
  result.chains.emplace_back(1);
  for (const Entry& entry : entries) {
    if (outcome_of(entry) != Outcome::allowed && !may_have_causes(entry)) result.chain_indexes[entry.id] = 0;
  }
  size_t query_count = 0;
  size_t step_count = 0;
  for (const std::vector<int64_t>& ids : group_by_chain(entries)) {
    if (++query_count > CauseChains::max_queries || step_count >= CauseChains::max_steps) break;
    std::vector<ChainStep> chain;
    for (auto& [entry, step] : query_chain(ids.back())) {
      if (!std::ranges::binary_search(entries, entry.id, {}, &Entry::id))
        result.earlier_entries.try_emplace(step.id, std::move(entry));
      chain.push_back(std::move(step));
    }
    if (chain.empty()) continue;
    step_count += chain.size();
    for (const int64_t id : ids) result.chain_indexes[id] = result.chains.size();
    result.chains.push_back(std::move(chain));
  }
  return result;
}

}  // namespace papc::report
