#include "labeling/host_mounts.h"

#include <spdlog/spdlog.h>
#include <sys/statfs.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

constexpr std::chrono::seconds probe_timeout(2);
constexpr std::chrono::milliseconds probe_validity(50);

MountTable read_mount_table() { return MountTable(read_file("/proc/self/mountinfo")); }

}  // namespace

HostMounts::HostMounts(uid_t uid) : uid_(uid), table_(read_mount_table()) { set_table(table_); }

void HostMounts::set_table(MountTable table) {
  table_ = std::move(table);
  remote_mounts_.clear();
  for (const auto& [point, mount] : table_.mounts()) {
    if (mount.is_remote()) remote_mounts_.push_back(&mount);
  }
  ++generation_;
}

std::vector<Mount> HostMounts::refresh() {
  unreachable_devices_.clear();
  response_times_.clear();
  MountTable table = read_mount_table();
  std::vector<Mount> changed;
  for (const auto& [one, other] : {std::pair{&table, &table_}, {&table_, &table}}) {
    for (const auto& [point, mount] : one->mounts()) {
      if (other->mount_at(point) != mount) changed.push_back(mount);
    }
  }
  if (!changed.empty()) set_table(std::move(table));
  return changed;
}

bool HostMounts::is_reachable(std::string_view path) {
  return std::ranges::all_of(
      remote_mounts_, [&](const Mount* mount) { return !is_within(path, mount->point) || is_responsive(*mount); });
}

bool HostMounts::exclude_after_error(std::string_view path) {
  // The mount may be newer than `table_`.
  const Mount mount = read_mount_table().mount_at(path);
  if (mount.is_remote()) unreachable_devices_.insert(mount.root.device);
  return mount.is_remote();
}

bool HostMounts::is_responsive(const Mount& mount) {
  if (!mount.is_remote()) return true;
  const uint32_t device = mount.root.device;
  if (is_foreign(mount) || (mount.fuse_owner != 0 && !mount.allows_other) || unreachable_devices_.contains(device))
    return false;
  if (Clock::now() < response_times_[device] + probe_validity) return true;
  if (!probe(mount)) {
    unreachable_devices_.insert(device);
    return false;
  }
  response_times_[device] = Clock::now();
  return true;
}

// statfs always reaches the server. While an earlier probe is still blocked, this fails without waiting.
bool HostMounts::probe(const Mount& mount) {
  std::erase_if(blocked_probes_, [](const auto& entry) { return entry.second.wait_for_exit({}); });
  if (blocked_probes_.contains(mount.root.device)) return false;
  ChildProcess child({}, [&] {
    struct statfs status{};
    if (statfs(mount.point.c_str(), &status) != 0 && errno != ENOSYS) fail("statfs");
    return std::string();
  });
  if (child.wait_for_exit(probe_timeout)) return child.wait_for_result().has_value();
  spdlog::warn("the mount at {} has not responded for {} s", printable(mount.point), probe_timeout.count());
  blocked_probes_.emplace(mount.root.device, std::move(child));
  return false;
}

}  // namespace papc
