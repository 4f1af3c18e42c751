#include "report/measures.h"

#include <algorithm>

namespace papc::report {

uint64_t Meter::add(const Entry& entry) {
  uint64_t depth = 0;
  for (const auto* causes : {&entry.parents, &entry.calls}) {
    for (const int64_t cause : *causes) {
      if (const auto found = depth_after_.find(cause); found != depth_after_.end())
        depth = std::max(depth, found->second);
    }
  }
  const Outcome outcome = outcome_of(entry);
  const bool moves_data = is_message(entry) || entry.kind == "flow";
  const bool counts = moves_data && (outcome == Outcome::exposed ||
                                     ((outcome == Outcome::allowed || outcome == Outcome::observed) && depth > 0));
  // What was stopped or replaced moved nothing raw, but its conversation still holds what it held.
  if (counts) ++depth;
  if (depth > 0) depth_after_[entry.id] = depth;
  if (!counts) return 0;

  ++measures_.cascade_size;
  measures_.cascade_depth = std::max(measures_.cascade_depth, depth);
  measures_.privilege_reach = std::max(measures_.privilege_reach, entry.privilege);
  if (outcome == Outcome::exposed) {
    ++measures_.raw_exposure;
    if (entry.zone == "external" || entry.channel == "final") ++measures_.external_exposure;
    measures_.cost += entry.cost;
  }
  return depth;
}

}  // namespace papc::report
