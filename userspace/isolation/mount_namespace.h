// A compartment's mount namespace: the host's files, with a private /tmp, /dev and /proc.
#pragma once

#include <sys/ioctl.h>

#include <functional>
#include <map>
#include <set>

#include "labeling/host_mounts.h"

namespace papc {

struct MountConfig {
  bool is_read_only = false;       // every mount starts read-only
  bool has_read_only_sys = false;  // for when no rule prevents a write to /sys, which could leave the cgroup
  bool has_private_tmp = true;
  std::set<std::string> host_tmp_entries;    // these are bound into the private /tmp
  std::map<std::string, std::string> binds;  // the host paths of papc's own files, by mount point
};

// In a new mount and PID namespace: stops propagation, sets nodev and nosuid on every mount, and mounts /proc.
void initialize_own_mounts(const MountConfig& config);

// A namespace's mounts cannot be changed from outside it.
void run_in_mount_namespace(const Fd& mount_namespace, const std::function<void()>& task);

class MountNamespace {
 public:
  // Called with each new mount, before it is attached.
  using MountHook = std::function<void(int mount_fd, const Mount& mount)>;

  // `init` has called initialize_own_mounts(), and has run nothing of the caller's.
  MountNamespace(pid_t init, MountConfig config, HostMounts& host);

  // The mounts that were copied from the host, and those added since.
  const MountTable& get_mounts() const { return mounts_; }
  const std::vector<uint32_t>& get_private_devices() const { return private_devices_; }
  const std::string& get_name() const { return name_; }
  // The mount points that mask_unreachable_mounts() has masked, other than those of other users.
  const std::vector<std::string>& get_masked_points() const { return masked_points_; }

  void mount_private_filesystems();
  // Masks each mount for which `holds_places` is true, if it is unreachable the first time that this is so.
  void mask_unreachable_mounts(const std::function<bool(const Mount&)>& holds_places);
  // Adds the binds and each missing host mount, and makes each of `paths` a mount of what the host now has there.
  // An unreachable mount is added only if it is not another user's, and `holds_places` is false for it.
  void sync_host_mounts(std::set<std::string> paths, const std::function<bool(const Mount&)>& holds_places,
                        const MountHook& hook);
  // Adds the /tmp entries and binds of `config`, for the next sync_host_mounts(). False if /tmp is of another kind.
  bool extend_config(MountConfig config);
  // Mounts a device node that cannot be opened over `path`, if that is a file of the S_IFMT `type`.
  bool mask_file(const std::string& path, mode_t type);
  void unmask_file(const std::string& path);

  // Returns the master and the slave of a new terminal in the compartment's devpts. `user` owns the slave.
  std::pair<Fd, Fd> open_terminal(uid_t user, const winsize& size) const;

  // An O_PATH descriptor, reached through no symbolic link; or empty.
  Fd find_file(const std::string& path, int flags = 0) const;
  void run_inside(const std::function<void()>& task) const { run_in_mount_namespace(namespace_, task); }

 private:
  // As find_file(), but throws if the lookup fails for any reason other than the file's absence.
  Fd find_file_or_throw(const std::string& path) const;
  // If `point` does not exist, this throws, or for a read-only filesystem returns an empty descriptor.
  Fd mount_filesystem(const char* type, const std::string& point, unsigned attributes,
                      const std::map<const char*, const char*>& options);
  void mount_dev();
  // False if the host has just removed either end.
  bool attach_mount(int mount_fd, const std::string& point) const;
  void bind_mount(const Fd& source, const std::string& host_path, const std::string& point, const MountHook& hook);
  void mask_mount(const Mount& mount);
  bool is_host_path_visible(const std::string& path) const;
  bool is_bind_current(const std::string& path, const Fd& source, const Fd& target) const;

  MountConfig config_;
  HostMounts& host_;
  Fd namespace_;
  std::string name_;
  Fd root_;
  Fd tmp_;
  Fd devpts_;
  std::string mountinfo_path_;
  MountTable mounts_;
  std::vector<uint32_t> private_devices_;
  std::map<std::string, uint64_t> bind_ids_;  // mount ids, by mount point
  std::set<uint64_t> reachable_ids_;
  std::vector<std::string> masked_points_;
};

// `flags` is 0 or AT_RECURSIVE. False, with errno set, on failure.
bool set_mount_read_only(int mount_fd, bool read_only, unsigned flags = 0);
// Makes the mount read-only. Also succeeds if the host has detached it by deleting its root, which leaves no file a
// name.
bool lock_open_mount(int mount_fd);

}  // namespace papc
