#include "labeling/cgroup_path.h"

#include <algorithm>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

namespace papc {

std::string find_own_cgroup_directory(const MountTable& mounts) {
  const std::string path = find_cgroup_directory(mounts, read_file("/proc/self/cgroup"), "");
  if (path.empty()) throw Error("cgroup v2 is not mounted", "Mount it: mount -t cgroup2 cgroup2 /sys/fs/cgroup");
  return path;
}

std::string find_cgroup_directory(const MountTable& mounts, std::string_view memberships,
                                  const std::string& controller) {
  for (std::string_view line : split(memberships, '\n')) {
    line.remove_prefix(line.find(':') + 1);
    const std::string_view controllers = line.substr(0, line.find(':'));
    const std::string_view path = line.substr(line.find(':') + 1);
    if (controller.empty() ? !controllers.empty() : !std::ranges::contains(split(controllers, ','), controller))
      continue;
    if (is_within(path, "/..")) return {};  // outside this process's cgroup namespace
    for (const auto& [point, mount] : mounts.mounts()) {
      const bool is_hierarchy =
          controller.empty() ? mount.type == "cgroup2" : mount.type == "cgroup" && point.ends_with("/" + controller);
      if (is_hierarchy && is_within(path, mount.root.path)) return rebase(path, mount.root.path, point);
    }
  }
  return {};
}

}  // namespace papc
