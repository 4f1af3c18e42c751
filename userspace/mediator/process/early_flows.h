// The flows that servers report before the responses to their launches have been read.
#pragma once

#include <map>
#include <vector>

#include "mediation/flow.h"

namespace papc {

class EarlyFlows {
 public:
  // Flows past this many, of all compartments together, are only counted.
  static constexpr size_t max_flow_count = 65536;

  struct Entry {
    std::vector<Flow> flows;
    uint64_t lost_count = 0;
  };

  void add_flow(const Flow& flow) {
    // An init can invent compartment ids, so their number is limited too.
    if (entries_.size() >= max_flow_count && !entries_.contains(flow.compartment)) return;
    Entry& entry = entries_[flow.compartment];
    if (flow_count_ == max_flow_count) {
      ++entry.lost_count;
      return;
    }
    entry.flows.push_back(flow);
    ++flow_count_;
  }

  Entry remove_flows(CompartmentId compartment) {
    auto node = entries_.extract(compartment);
    if (!node) return {};
    flow_count_ -= node.mapped().flows.size();
    return std::move(node.mapped());
  }

 private:
  std::map<CompartmentId, Entry> entries_;
  size_t flow_count_ = 0;
};

}  // namespace papc
