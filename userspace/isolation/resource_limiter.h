// Applies the policy's limits on memory and processes, and those of the caller's cgroup, to each compartment.
#pragma once

#include <array>
#include <optional>

#include "isolation/compartment.h"
#include "policy/model/limits_text.h"

namespace papc {

class ResourceLimiter {
 public:
  // `compartments` is the daemon's cgroup, directly below the one that it was started in.
  ResourceLimiter(const MountTable& mounts, const Cgroup& compartments);
  ResourceLimiter(const ResourceLimiter&) = delete;
  ResourceLimiter& operator=(const ResourceLimiter&) = delete;
  ~ResourceLimiter();

  // Throws if the policy sets a limit that this host cannot enforce. A default that it cannot enforce is left out.
  void require_controllers(const Limits& limits) const;
  DefaultLimits get_default_limits() const { return {controllers_[0].is_unified, controllers_[1].is_unified}; }
  // Sets or changes the compartment's limits. Throws if this host cannot enforce one of its caller's.
  void apply_limits(const Limits& policy_limits, Compartment& compartment) const;
  // Which limits a compartment has run into, as lines for its stderr.
  std::string explain_exceeded_limits(const Limits& policy_limits, const Compartment& compartment) const;

 private:
  struct Controller {
    std::string name;
    bool is_unified = false;
    std::string legacy_path;  // of the daemon's cgroup in a version 1 hierarchy, if that is where the controller is
  };

  void delegate_controllers(const std::string& names);
  // `names` is as for cgroup.subtree_control. False if they cannot be enabled for compartments.
  bool enable_controllers(const std::string& names) const;
  // `limits`, with each one replaced by the caller's where that is lower.
  Limits combine_limits(Limits limits, const CgroupRestrictions& caller) const;

  const Cgroup& compartments_;
  std::string own_directory_;
  std::string leaf_directory_;  // where the daemon has moved itself, if it has
  bool is_delegated_ = false;
  std::array<Controller, 2> controllers_{{{"memory"}, {"pids"}}};
};

}  // namespace papc
