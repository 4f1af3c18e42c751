// Finds the directory of a cgroup among the mounts.
#pragma once

#include "labeling/mount_table.h"

namespace papc {

// The directory of a process's cgroup, from the text of its /proc/PID/cgroup, or "" if no mount shows it. `controller`
// names a version 1 hierarchy, or is "" for version 2.
std::string find_cgroup_directory(const MountTable& mounts, std::string_view memberships,
                                  const std::string& controller);
// The version 2 directory of this process's cgroup. Throws if there is none.
std::string find_own_cgroup_directory(const MountTable& mounts);

}  // namespace papc
