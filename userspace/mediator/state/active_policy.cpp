#include "mediator/state/active_policy.h"

#include "policy/snapshot.h"

namespace papc {

CompiledPolicy::CompiledPolicy(const Fd& snapshot)
    : engine_policy(std::make_unique<const Policy>(load_snapshot(read_all(snapshot.get())))),
      decision_engine(std::in_place, *engine_policy),
      policy(*engine_policy) {}

void ActivePolicy::swap(CompiledPolicy& next) {
  std::swap(current_.policy, next.policy);
  auto& servers = current_.policy.servers;
  for (auto former = next.policy.servers.begin(); former != next.policy.servers.end();) {
    const auto kept = former++;
    const auto same = servers.find(kept->first);
    if (same == servers.end() || same->second != kept->second) continue;
    servers.erase(same);
    servers.insert(next.policy.servers.extract(kept));
  }

  std::swap(current_.engine_policy, next.engine_policy);
  const auto former = std::make_unique<DecisionEngine>(std::move(*current_.decision_engine));
  current_.decision_engine.emplace(std::move(*next.decision_engine));
  next.decision_engine.emplace(std::move(*former));
  ++generation_;
}

}  // namespace papc
