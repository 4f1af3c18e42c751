#include "supervisor/policy_updater.h"

#include <malloc.h>

#include "base/error.h"
#include "supervisor/mount_config.h"
#include "supervisor/reload_impact.h"

namespace papc {
namespace {

// All of a policy that a path table depends on, in a canonical order.
auto list_path_inputs(const EnforcementPolicy& policy) {
  std::set<std::tuple<std::string, uint64_t, uint32_t, uint64_t, uint64_t, uint32_t>> rules;
  for (const auto& [path, place, listed_peer] : path_rules(policy, "/~")) {
    const papc_peer peer = listed_peer.value_or(papc_peer{});
    rules.emplace(path, place.label, place.flags, peer.label, peer.accepts, peer.flags);
  }
  return std::tuple(rules, std::set(policy.value_files.begin(), policy.value_files.end()),
                    std::ranges::contains(policy.peers, Peer::Kind::host_name, &Peer::kind));
}

}  // namespace

std::vector<ipc::ReloadImpact> PolicyUpdater::apply_update(PolicyUpdate update) {
  using enum ipc::ReloadImpact::Outcome;
  EnforcementPolicy& policy = context_.policy;
  const bool has_path_change = list_path_inputs(policy) != list_path_inputs(update.policy);
  policy = std::move(update.policy);
  PeerTable former_peers;
  for (const auto& [key, peer] : update.former_peers) former_peers.emplace(key, peer);

  std::vector<ipc::ReloadImpact> impacts;
  std::vector<Compartment*> running = registry_.list_running();
  const auto update_each = [&](const std::function<void(Compartment&)>& step) {
    std::erase_if(running, [&](Compartment* compartment) {
      if (compartment->run_or_kill([&] { step(*compartment); })) return false;
      // The mediator tells the caller.
      impacts.push_back({compartment->id(), ended, std::exchange(compartment->kill_reason, {})});
      return true;
    });
  };

  update_each([&](Compartment& compartment) {
    const auto principal = policy.principal_index(compartment.request->principal);
    if (!principal || !compartment.request->caller.may_act_as(policy.principals[*principal]))
      throw Error("its user may no longer act as its principal");
    context_.limiter.apply_limits(policy.limits, compartment);
    if (!former_peers.empty() && connections_.reset_forbidden_connections(compartment, former_peers))
      impacts.push_back({compartment.id(), renewed, "a connection that is now forbidden was reset"});
  });
  if (!has_path_change) return impacts;

  path_tables_.invalidate_all();
  std::map<std::string, std::shared_ptr<const PathTable>> tables_by_home;
  std::map<CompartmentId, std::shared_ptr<const PathTable>> former_tables;
  update_each([&](Compartment& compartment) {
    const std::string& home = compartment.request->caller.home;
    auto& table = tables_by_home[home];
    if (!table) table = path_tables_.get_current_table(home);
    former_tables[compartment.id()] = replace_paths(compartment, *table);
  });
  const int error = running.empty() ? 0 : engine_.wait_for_pending_checks();
  update_each([&](Compartment& compartment) {
    if (error != 0) fail("wait for its opens in progress with membarrier", error);
    impacts.append_range(assess_new_paths(compartment, *former_tables.at(compartment.id()), host_));
  });
  std::ignore = malloc_trim(0);
  return impacts;
}

std::shared_ptr<const PathTable> PolicyUpdater::replace_paths(Compartment& compartment, PathTable paths) {
  MountNamespace& mounts = compartment.mounts.value();
  MountConfig config = make_mount_config(context_, compartment.request->tmp_names, paths.rules());
  std::vector<PathRule> own_rules;
  std::ranges::copy_if(compartment.paths->rules(), std::back_inserter(own_rules),
                       [](const PathRule& rule) { return (rule.place.flags & PAPC_QUIET) != 0; });
  add_hosts_file(context_, config, own_rules);
  paths.add_leaves(own_rules, host_.get_table());
  paths.keep_claims_of(*compartment.paths);
  paths.extend(mounts.get_mounts());

  auto former = std::exchange(compartment.paths, std::make_shared<const PathTable>(std::move(paths)));
  compartment.labelled_fifos = path_tables_.get_labelled_fifos();
  if (!mounts.extend_config(std::move(config)) || !engine_.can_replace_paths(compartment, *former))
    throw Error("its mounts cannot take on the new places");
  if (path_tables_.has_labelled_names() && !compartment.traps_name_reads)
    throw Error("its seccomp filter does not check the links in the new labelled places");
  engine_.update_compartment(compartment);
  return former;
}

}  // namespace papc
