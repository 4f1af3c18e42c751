#include "isolation/mount_namespace.h"

#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "base/error.h"
#include "base/path_fd.h"
#include "base/text.h"

namespace papc {
namespace {

constexpr unsigned nodev_nosuid = MOUNT_ATTR_NODEV | MOUNT_ATTR_NOSUID;

bool set_attributes(int mount_fd, mount_attr attributes, unsigned flags = 0) {
  return mount_setattr(mount_fd, "", AT_EMPTY_PATH | flags, &attributes, sizeof attributes) == 0;
}

Fd clone_mount(int source, uint64_t attributes) {
  Fd copy(check(open_tree(source, "", AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC), "copy a mount"));
  if (!set_attributes(copy.get(), {.attr_set = attributes, .propagation = MS_PRIVATE})) fail("restrict a mount");
  return copy;
}

Fd clone_null_device() { return clone_mount(open_file("/dev/null", O_PATH).get(), nodev_nosuid | MOUNT_ATTR_RDONLY); }

// Unlike statx, this makes no request to the filesystem.
bool is_directory(const Fd& file) { return bool(open_path(AT_FDCWD, proc_path(file.get()), 0, O_DIRECTORY)); }

void create_mount_point(int directory, const std::string& name, const Fd& source) {
  const int result =
      is_directory(source) ? mkdirat(directory, name.c_str(), 0755) : mknodat(directory, name.c_str(), S_IFREG, 0);
  if (result != 0 && errno != EEXIST) fail("create a mount point");
}

}  // namespace

void initialize_own_mounts(const MountConfig& config) {
  const mount_attr attributes{.attr_set = nodev_nosuid | (config.is_read_only ? MOUNT_ATTR_RDONLY : 0),
                              .propagation = MS_PRIVATE};
  if (!set_attributes(open_file("/", O_PATH).get(), attributes, AT_RECURSIVE))
    fail("restrict the compartment's mounts");
  check(mount("proc", "/proc", "proc", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr), "mount /proc");
}

bool set_mount_read_only(int mount_fd, bool read_only, unsigned flags) {
  return set_attributes(
      mount_fd, read_only ? mount_attr{.attr_set = MOUNT_ATTR_RDONLY} : mount_attr{.attr_clr = MOUNT_ATTR_RDONLY},
      flags);
}

bool lock_open_mount(int mount_fd) {
  return set_mount_read_only(mount_fd, true) || (errno == EINVAL && get_file_status(mount_fd).stx_nlink == 0);
}

MountNamespace::MountNamespace(pid_t init, MountConfig config, HostMounts& host)
    : config_(std::move(config)),
      host_(host),
      namespace_(open_file("/proc/" + std::to_string(init) + "/ns/mnt", O_RDONLY)),
      name_(read_link(AT_FDCWD, proc_path(namespace_.get()))),
      root_(open_file("/proc/" + std::to_string(init) + "/root", O_PATH)),
      mountinfo_path_("/proc/" + std::to_string(init) + "/mountinfo"),
      mounts_(read_file(mountinfo_path_)) {}

Fd MountNamespace::find_file(const std::string& path, int flags) const {
  return open_path(root_.get(), path, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS, flags);
}

Fd MountNamespace::find_file_or_throw(const std::string& path) const {
  Fd file = find_file(path);
  if (const int error = errno; !file && !is_absent_error(error)) fail("look up " + printable(path), error);
  return file;
}

void run_in_mount_namespace(const Fd& mount_namespace, const std::function<void()>& task) {
  static const Fd host = open_file("/proc/self/ns/mnt", O_RDONLY);
  struct RestoreNamespace {
    ~RestoreNamespace() {
      if (setns(host.get(), CLONE_NEWNS) != 0) std::abort();  // root must not continue in a compartment's namespace
    }
  };
  check(setns(mount_namespace.get(), CLONE_NEWNS), "join a compartment's mount namespace");
  const RestoreNamespace on_exit;
  task();
}

bool MountNamespace::attach_mount(int mount_fd, const std::string& point) const {
  const Fd target = find_file_or_throw(point);
  bool is_attached = false;
  if (!target) return false;
  run_inside([&] {
    is_attached = move_mount(mount_fd, "", target.get(), "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
    if (!is_attached && errno != ENOENT) fail("mount " + printable(point));
  });
  return is_attached;
}

Fd MountNamespace::mount_filesystem(const char* type, const std::string& point, unsigned attributes,
                                    const std::map<const char*, const char*>& options) {
  const Fd context(check(fsopen(type, FSOPEN_CLOEXEC), "create a filesystem"));
  for (const auto& [key, value] : options)
    check(fsconfig(context.get(), FSCONFIG_SET_STRING, key, value, 0), "set an option");
  check(fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), "create a filesystem");
  Fd mount(check(fsmount(context.get(), FSMOUNT_CLOEXEC, attributes), "create a mount"));
  if (!attach_mount(mount.get(), point)) {
    if ((attributes & MOUNT_ATTR_RDONLY) == 0) fail("mount " + printable(point), ENOENT);
    return {};
  }
  const struct statx status = get_file_status(mount.get());
  const uint32_t device = kernel_device(status.stx_dev_major, status.stx_dev_minor);
  mounts_.add({status.stx_mnt_id, {device, "/"}, point, type});
  if ((attributes & MOUNT_ATTR_RDONLY) == 0) private_devices_.push_back(device);
  return mount;
}

void MountNamespace::mount_dev() {
  const Fd dev = mount_filesystem("tmpfs", "/dev", MOUNT_ATTR_NOSUID, {{"mode", "755"}});
  const std::map<const char*, dev_t> nodes{{"null", makedev(1, 3)},    {"zero", makedev(1, 5)},
                                           {"full", makedev(1, 7)},    {"random", makedev(1, 8)},
                                           {"urandom", makedev(1, 9)}, {"tty", makedev(5, 0)}};
  for (const auto& [name, device] : nodes) check(mknodat(dev.get(), name, S_IFCHR | 0666, device), "create a device");
  const std::map<const char*, const char*> links{{"fd", "/proc/self/fd"},
                                                 {"stdin", "/proc/self/fd/0"},
                                                 {"stdout", "/proc/self/fd/1"},
                                                 {"stderr", "/proc/self/fd/2"},
                                                 {"ptmx", "pts/ptmx"}};
  for (const auto& [name, target] : links) check(symlinkat(target, dev.get(), name), "create a link in /dev");
  for (const char* name : {"pts", "shm", "papc", "papc/cache", "papc/clean-cache"})
    check(mkdirat(dev.get(), name, 0755), "create a directory in /dev");
  devpts_ = mount_filesystem("devpts", "/dev/pts", MOUNT_ATTR_NOSUID, {{"ptmxmode", "666"}});
  mount_filesystem("tmpfs", "/dev/shm", nodev_nosuid, {{"mode", "1777"}});
}

void MountNamespace::mount_private_filesystems() {
  mount_dev();
  if (config_.has_private_tmp) tmp_ = mount_filesystem("tmpfs", "/tmp", nodev_nosuid, {{"mode", "1777"}});
  std::vector<std::string> other_proc_points;
  for (const auto& [point, mount] : mounts_.mounts()) {
    if (mount.type == "proc" && !is_within(point, "/proc")) other_proc_points.push_back(point);
    if (!config_.has_read_only_sys || !(is_within(point, "/sys") || mount.type.starts_with("cgroup"))) continue;
    const Fd root = find_file_or_throw(point);
    run_inside([&] {
      if (root && !set_mount_read_only(root.get(), true)) fail("make " + printable(point) + " read-only");
    });
  }
  // Another procfs would lead to the host's processes, and through them to the host's mounts.
  for (const std::string& point : other_proc_points) {
    if (const Fd other = find_file_or_throw(point); !other || !is_directory(other)) continue;
    if (!mount_filesystem("tmpfs", point, nodev_nosuid | MOUNT_ATTR_RDONLY, {}))
      fail("mask " + printable(point), ENOENT);
  }
}

// Its owner can move or detach `mount` at any time, so this repeats until the kernel's own table no longer shows it.
void MountNamespace::mask_mount(const Mount& mount) {
  for (int attempt = 0; attempt < 16; ++attempt) {
    const MountTable current(read_file(mountinfo_path_));
    const auto found = std::ranges::find_if(current.mounts(), [&](const auto& entry) {
      return entry.second.id == mount.id && entry.second.root == mount.root;
    });
    if (found == current.mounts().end()) {
      if (mounts_.mount_at(mount.point) == mount) mounts_.remove(mount.point);
      return;
    }
    if (find_file(found->first, O_DIRECTORY)) {
      mount_filesystem("tmpfs", found->first, nodev_nosuid | MOUNT_ATTR_RDONLY, {{"mode", "0"}});
    } else if (errno == ENOTDIR) {
      attach_mount(clone_null_device().get(), found->first);
    }
  }
  fail("mask the unreachable mount at " + printable(mount.point), EBUSY);
}

// A mount below an unreachable one cannot be looked up, so the outermost unreachable one is masked.
void MountNamespace::mask_unreachable_mounts(const std::function<bool(const Mount&)>& holds_places) {
  std::vector<Mount> remote_mounts;
  for (const auto& [point, mount] : mounts_.mounts()) {
    if (mount.is_remote()) remote_mounts.push_back(mount);
  }
  for (const Mount& remote : remote_mounts) {
    const auto is_protected = [&](const auto& entry) {
      return is_within(entry.first, remote.point) && holds_places(entry.second);
    };
    if (reachable_ids_.contains(remote.id) || std::ranges::none_of(mounts_.mounts(), is_protected)) continue;
    if (host_.is_responsive(remote)) {
      reachable_ids_.insert(remote.id);
      continue;
    }
    mask_mount(remote);
    if (!host_.is_foreign(remote)) masked_points_.push_back(remote.point);
  }
}

void MountNamespace::bind_mount(const Fd& source, const std::string& host_path, const std::string& point,
                                const MountHook& hook) {
  const Fd copy = clone_mount(source.get(), nodev_nosuid);
  Mount mount = host_.get_table().mount_at(host_path);
  mount.root = mount.locate(host_path);
  mount.id = get_mount_id(copy.get());
  mount.point = point;
  mount.layers.clear();
  hook(copy.get(), mount);
  if (!attach_mount(copy.get(), point)) return;
  bind_ids_[point] = mount.id;
  mounts_.add(std::move(mount));
}

bool MountNamespace::is_host_path_visible(const std::string& path) const {
  if (is_kernel_path(path) || path == "/") return false;
  if (!config_.has_private_tmp || !is_within(path, "/tmp")) return true;
  return config_.host_tmp_entries.contains(path.substr(0, path.find('/', sizeof "/tmp")));
}

bool MountNamespace::extend_config(MountConfig config) {
  config_.host_tmp_entries.merge(config.host_tmp_entries);
  config_.binds.merge(config.binds);
  return config.has_private_tmp == config_.has_private_tmp;
}

// A bind mount stays with the inode that it was made from, which the host may have replaced.
bool MountNamespace::is_bind_current(const std::string& path, const Fd& source, const Fd& target) const {
  const auto bind = bind_ids_.find(path);
  return bind != bind_ids_.end() && bind->second == get_mount_id(target.get()) &&
         mounts_.locate(path) == host_.get_table().locate(path) &&
         get_file_status(source.get()).stx_ino == get_file_status(target.get()).stx_ino;
}

void MountNamespace::sync_host_mounts(std::set<std::string> paths,
                                      const std::function<bool(const Mount&)>& holds_places, const MountHook& hook) {
  const MountTable& host = host_.get_table();
  for (const auto& [point, host_path] : std::exchange(config_.binds, {}))
    bind_mount(open_file(host_path, O_PATH), host_path, point, hook);
  if (config_.has_private_tmp) paths.insert_range(config_.host_tmp_entries);
  std::set<std::string> candidates = paths;
  for (const auto& [point, mount] : host.mounts()) {
    if (mount.type != "proc" && mount.type != "nsfs") candidates.insert(point);
  }
  // Parents come first, and a bind mount covers the mounts below it, which are then missing in turn.
  for (const std::string& path : candidates) {
    if (!paths.contains(path) && mounts_.locate(path) == host.locate(path)) continue;
    const Mount& mount = host.mount_at(path);
    if (!is_host_path_visible(path) || mount.type == "proc" || host_.is_foreign(mount) ||
        !host_.is_reachable(parent_of(path)))
      continue;
    // The root of a mount can be bound with no request to its filesystem.
    const bool is_new_unlisted_mount =
        mount.point == path && !holds_places(mount) && mounts_.locate(path) != mount.root;
    if (!is_new_unlisted_mount && !host_.is_responsive(mount)) continue;
    // The namespace may keep a mount that the host has since removed.
    if (!host_.is_responsive(mounts_.mount_at(parent_of(path)))) continue;
    const Fd source = open_path(AT_FDCWD, path, RESOLVE_NO_SYMLINKS);
    if (!source || get_mount_id(source.get()) != mount.id) continue;  // a later change is still to be applied
    if (tmp_ && parent_of(path) == "/tmp") create_mount_point(tmp_.get(), path.substr(sizeof "/tmp"), source);
    const Fd target = find_file(path);
    if (target && !is_bind_current(path, source, target) && is_directory(source) == is_directory(target))
      bind_mount(source, path, path, hook);
  }
}

std::pair<Fd, Fd> MountNamespace::open_terminal(uid_t user, const winsize& size) const {
  constexpr const char* action = "create a terminal";
  Fd master(check(openat(devpts_.get(), "ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC), action));
  check(unlockpt(master.get()), action);
  Fd slave(check(ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), action));
  check(fchown(slave.get(), user, -1), action);
  check(ioctl(master.get(), TIOCSWINSZ, &size), action);
  termios modes{};
  check(ioctl(slave.get(), TCGETS, &modes), action);
  modes.c_iflag |= IUTF8;
  check(ioctl(slave.get(), TCSETS, &modes), action);
  return {std::move(master), std::move(slave)};
}

bool MountNamespace::mask_file(const std::string& path, mode_t type) {
  if (!host_.is_responsive(mounts_.mount_at(path))) return false;
  const Fd file = find_file_or_throw(path);
  return file && (get_file_status(file.get()).stx_mode & S_IFMT) == type &&
         attach_mount(clone_null_device().get(), path);
}

// The host may have replaced the file, which detaches the mask.
void MountNamespace::unmask_file(const std::string& path) {
  const Fd file = find_file(path);
  const Fd directory = find_file(std::string(parent_of(path)));
  if (!file || !directory || !S_ISCHR(get_file_status(file.get()).stx_mode)) return;
  run_inside([&] {
    check(fchdir(directory.get()), "unmask a file");
    check(umount2(path.substr(path.rfind('/') + 1).c_str(), MNT_DETACH | UMOUNT_NOFOLLOW), "unmask a file");
  });
}

}  // namespace papc
