// What a caller's cgroup and its ancestors impose on it. A compartment is outside those cgroups, so it gets a copy.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "isolation/cgroup.h"
#include "labeling/cgroup_path.h"

namespace papc {

struct CgroupRestrictions {
  struct Program {
    unsigned attach_type;
    uint32_t id;
    std::shared_ptr<const Fd> fd;
  };

  // The lowest limit on memory in bytes, and the lowest on processes.
  std::array<std::optional<uint64_t>, 2> limits;
  // Other cgroup v2 interface files, each with a value to write, in order.
  std::vector<std::pair<std::string, std::string>> settings;
  // The cgroup BPF programs, with which systemd implements IPAddressDeny=, SocketBindDeny= and DeviceAllow=.
  std::vector<Program> programs;
};

// `memberships` is the text of the caller's /proc/PID/cgroup. Omits what already applies to `compartments`.
CgroupRestrictions read_cgroup_restrictions(std::string_view memberships, const MountTable& mounts,
                                            const Cgroup& compartments);
// Attaches `restrictions.programs` to `cgroup`.
void attach_programs(const CgroupRestrictions& restrictions, const Cgroup& cgroup);

}  // namespace papc
