#include "mediator/process/early_flows.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace papc {
namespace {

TEST(EarlyFlows, KeepsEachCompartmentsInOrderAndCountsTheOverflow) {
  EarlyFlows early_flows;
  early_flows.add_flow({.compartment = CompartmentId{1}, .pid = 7});
  for (uint32_t pid = 0; pid < EarlyFlows::max_flow_count + 4; ++pid)
    early_flows.add_flow({.compartment = CompartmentId{2}, .pid = pid});

  const EarlyFlows::Entry flood = early_flows.remove_flows(CompartmentId{2});
  EXPECT_EQ(flood.flows.size(), EarlyFlows::max_flow_count - 1);
  EXPECT_TRUE(std::ranges::is_sorted(flood.flows, {}, &Flow::pid));
  EXPECT_EQ(flood.lost_count, 5U);

  early_flows.add_flow({.compartment = CompartmentId{1}, .pid = 8});
  const EarlyFlows::Entry quiet = early_flows.remove_flows(CompartmentId{1});
  EXPECT_EQ(quiet.flows.size(), 2U);
  EXPECT_EQ(quiet.lost_count, 0U);
}

}  // namespace
}  // namespace papc
