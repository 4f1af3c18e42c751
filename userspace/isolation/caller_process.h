// Identifies the process at the other end of a control connection, and reads the limits that it is under.
#pragma once

#include <sys/resource.h>

#include "isolation/cgroup_restrictions.h"
#include "labeling/caller.h"

namespace papc {

// The state of a caller's process that its compartment inherits.
struct CallerProcess {
  std::array<rlimit, RLIM_NLIMITS> resource_limits{};
  int nice = 0;
  CgroupRestrictions cgroup_restrictions;
  std::string working_directory;
};

uid_t get_peer_uid(int connection);
// Looks the user up through NSS, so it can block.
Caller identify_caller(int connection);
// `compartments` is the daemon's cgroup. Throws if the process has exited, or is in a sandbox that a server started by
// the daemon would be outside.
CallerProcess inspect_caller(const Caller& caller, int connection, const MountTable& mounts,
                             const Cgroup& compartments);

}  // namespace papc
