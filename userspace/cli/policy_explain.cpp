#include <fmt/core.h>

#include "analysis/flow_simulator.h"
#include "base/text.h"
#include "cli/requests.h"

namespace papc::cli {
namespace {

void print_simulation(const SimulationResult& result, const std::string& file) {
  fmt::print("{}, as {}\n", result.is_allowed() ? "yes" : "no", result.principal);
  for (const SimulationStep& step : result.steps) {
    fmt::print("{} {}: {}.\n", step.allowed ? "may    " : "may not", step.question, step.why);
    for (const auto& [number, entry] : step.lines) fmt::print("          {}:{}: {}\n", printable(file), number, entry);
    if (!step.remedy.empty()) fmt::print("          What to do: {}.\n", step.remedy);
  }
}

nlohmann::json describe(const SimulationResult& result) {
  auto steps = nlohmann::json::array();
  for (const SimulationStep& step : result.steps) {
    auto lines = nlohmann::json::array();
    for (const auto& [number, entry] : step.lines) lines.push_back({{"line", number}, {"entry", entry}});
    steps.push_back({{"step", step.question},
                     {"allowed", step.allowed},
                     {"reason", step.reason},
                     {"why", step.why},
                     {"remedy", step.remedy},
                     {"lines", lines}});
  }
  return {{"allowed", result.is_allowed()}, {"principal", result.principal}, {"label", result.label}, {"steps", steps}};
}

}  // namespace

// As with grep and diff, 1 is an answer, so trouble is 2.
int policy_explain(const Common& common, FlowQuery query, const std::string& user) {
  try {
    query.home = home_of(user.empty() ? getuid() : uid_of(user));
    const SimulationResult result = simulate_flow(query);
    common.json ? fmt::print("{}\n", describe(result).dump()) : print_simulation(result, query.policy);
    return result.is_allowed() ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "papc: {}\n", error.what());
    return 2;
  }
}

}  // namespace papc::cli
