// The mediator's policy and DecisionEngine. Both keep their addresses across a reload, as does each unchanged Server,
// so other components may hold references to them.
#pragma once

#include <memory>

#include "base/fd.h"
#include "mediation/decision_engine.h"

namespace papc {

// A parsed and compiled policy. Construction is slow, and may run on any thread.
struct CompiledPolicy {
  explicit CompiledPolicy(const Fd& snapshot);

  std::unique_ptr<const Policy> engine_policy;
  std::optional<DecisionEngine> decision_engine;
  Policy policy;
};

class ActivePolicy {
 public:
  explicit ActivePolicy(const Fd& snapshot) : current_(snapshot) {}

  const Policy& policy() const { return current_.policy; }
  const DecisionEngine& decision_engine() const { return *current_.decision_engine; }
  // Counts reloads. A principal's or item's index is valid only within one generation.
  uint64_t generation() const { return generation_; }

  // Moves the former policy into `next`. Pointers to its principals stay valid.
  void swap(CompiledPolicy& next);

 private:
  CompiledPolicy current_;
  uint64_t generation_ = 0;
};

}  // namespace papc
