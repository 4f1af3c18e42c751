// Simulates a data flow without a daemon, using the daemon's own components: the kernel's rule over the path and peer
// tables, and the DecisionEngine.
#pragma once

#include <string>
#include <vector>

namespace papc {

// An endpoint is a path, a URL, HOST:PORT, or a name. A prefix "path:", "peer:", "owner:", "item:" or "principal:"
// selects which.
struct FlowQuery {
  std::string policy;
  std::string principal;  // may be empty if the policy has one
  std::string home;
  std::vector<std::string> sources;
  std::string destination;  // empty for the principal's own agent
  std::string channel;      // empty for the destination's default
};

struct SimulationStep {
  struct Line {
    size_t number;
    std::string entry;
  };

  std::string question;  // "read /srv/a", "send it to the principal x"
  bool allowed = true;
  std::string reason;  // as the audit would give it
  std::string why;
  std::string remedy;
  std::vector<Line> lines;  // of the policy
};

struct SimulationResult {
  std::string principal;
  std::vector<std::string> label;     // of the data in transit
  std::vector<SimulationStep> steps;  // the delivery is simulated only if every source is allowed

  bool is_allowed() const;
};

SimulationResult simulate_flow(const FlowQuery& query);

}  // namespace papc
