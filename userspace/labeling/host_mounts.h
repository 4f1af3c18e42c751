// The host's mounts, and which of them one user's worker may touch without the risk of blocking.
#pragma once

#include <chrono>
#include <map>
#include <set>

#include "base/child_process.h"
#include "labeling/mount_table.h"
#include "labeling/symlink_resolver.h"

namespace papc {

// A FUSE or network mount is unreachable if it is another user's, is closed to root, or does not respond.
class HostMounts final : public PathAccess {
 public:
  explicit HostMounts(uid_t uid);

  const MountTable& get_table() const { return table_; }
  // Counts the changes that refresh() has found.
  uint64_t get_generation() const { return generation_; }
  // Reads the table again, and returns the mounts that were added or removed. A mount that is found unreachable stays
  // so until the next call, so that all steps of one launch agree.
  std::vector<Mount> refresh();

  bool is_reachable(std::string_view path) override;
  bool exclude_after_error(std::string_view path) override;
  // Considers `mount` alone, and not the mounts above it.
  bool is_responsive(const Mount& mount);
  // Whether `mount` is served by a process of another unprivileged user.
  bool is_foreign(const Mount& mount) const { return mount.fuse_owner != 0 && mount.fuse_owner != uid_; }

 private:
  using Clock = std::chrono::steady_clock;

  void set_table(MountTable table);
  bool probe(const Mount& mount);

  uid_t uid_;
  MountTable table_;
  std::vector<const Mount*> remote_mounts_;  // outermost first
  uint64_t generation_ = 0;
  std::set<uint32_t> unreachable_devices_;
  std::map<uint32_t, Clock::time_point> response_times_;  // by device
  std::map<uint32_t, ChildProcess> blocked_probes_;       // by device
};

}  // namespace papc
