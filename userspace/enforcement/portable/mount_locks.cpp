#include "enforcement/portable/mount_locks.h"

#include <fcntl.h>
#include <sys/fanotify.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "base/error.h"
#include "base/path_fd.h"
#include "base/text.h"

namespace papc {
namespace {

// Most opens are of libraries and programs. On a mount of its own, this tree needs no mark.
constexpr const char* system_tree = "/usr";
// Further writable mounts are looked up by path at a raise, which is refused if the host has moved one of them.
constexpr size_t max_open_mount_count = 64;

}  // namespace

std::set<std::string> find_write_boundaries(const PathTable& paths, const MountTable& host) {
  std::set<std::string> boundaries;
  for (const PathRule& rule : paths.rules()) {
    const papc_place inner = paths.at(host.locate(rule.path));
    const papc_place outer = paths.at(host.locate(parent_of(rule.path)));
    const bool writable = (inner.flags & PAPC_WRITABLE) != 0;
    const bool differs = writable != ((outer.flags & PAPC_WRITABLE) != 0) || (writable && inner.label != outer.label);
    if (differs && !rule.peer && (inner.flags & PAPC_QUIET) == 0) boundaries.insert(rule.path);
  }
  return boundaries;
}

bool MountLocks::holds_places(const Mount& mount) const {
  return mount.point == system_tree ? !is_free_of_places(mount.point)
                                    : compartment_.paths->has_entries_on(mount.root.device);
}

bool MountLocks::is_free_of_places(const std::string& path) const {
  return compartment_.paths->linked().empty() && compartment_.paths->at(mounts_.get_mounts().locate(path)).flags == 0;
}

// A mount that held no place at the launch can hold one after a reload, or after the host has mounted it again.
void MountLocks::mark_existing_mounts() {
  for (const auto& [point, mount] : mounts_.get_mounts().mounts()) {
    if (is_kernel_path(point) || is_marked(mount.id) || !holds_places(mount)) continue;
    const Fd fd = mounts_.find_file(point);
    if (!fd || get_mount_id(fd.get()) != mount.id)
      throw Error("the mount at " + printable(point) + " holds a place, and has been moved or detached", "Try again");
    mark_mount(fd.get(), mount);
  }
}

MountLocks::MarkedMount& MountLocks::mark_mount(int fd, const Mount& mount) {
  const papc_place place = compartment_.paths->at(mount.root);
  // Every open for reading in an unlabelled cache is allowed, and none is reported.
  const bool is_clean_cache = (place.flags & PAPC_QUIET) != 0 && place.label == 0;
  if (!is_clean_cache && fanotify_mark(group_, FAN_MARK_ADD | FAN_MARK_MOUNT, FAN_OPEN_PERM | FAN_ONDIR, AT_FDCWD,
                                       proc_path(fd).c_str()) != 0)
    fail("watch the mount at " + printable(mount.point));
  on_mark_(mount.id);
  return marked_[mount.id] = {mount, Label(place.label)};
}

void MountLocks::prepare_new_mount(int fd, const Mount& mount) {
  marked_.erase(mount.id);
  const papc_place place = compartment_.paths->at(mount.root);
  // The ceiling is left to each decision, since a grant can lift it.
  const bool is_writable =
      papc_check_file({compartment_.get_label().bits(), PAPC_ANY_LABEL}, PAPC_OP_WRITE, place) == PAPC_ALLOW;
  if (!is_writable && mode_.is_enforcing() && !set_mount_read_only(fd, true))
    fail("make " + printable(mount.point) + " read-only");
  if (!holds_places(mount)) return;
  MarkedMount& marked = mark_mount(fd, mount);
  if (!is_writable) return;
  struct statvfs status{};
  marked.is_writable = true;
  marked.was_read_only = fstatvfs(fd, &status) != 0 || (status.f_flag & ST_RDONLY) != 0;
  if (++open_mount_count_ <= max_open_mount_count) marked.fd = duplicate(fd);
}

void MountLocks::sync_mounts(std::set<std::string> boundaries) {
  const auto is_protected = [this](const Mount& mount) { return holds_places(mount); };
  mounts_.mask_unreachable_mounts(is_protected);
  mark_existing_mounts();
  if (is_free_of_places(system_tree)) boundaries.insert(system_tree);
  mounts_.sync_host_mounts(std::move(boundaries), is_protected,
                           [this](int fd, const Mount& mount) { prepare_new_mount(fd, mount); });
  if (!mode_.is_enforcing()) return;
  // fanotify does not report the opening of a FIFO.
  for (const std::string& fifo : compartment_.labelled_fifos) mounts_.mask_file(fifo, S_IFIFO);
}

std::optional<Location> MountLocks::locate(uint64_t mount_id, std::string_view path) const {
  const auto found = marked_.find(mount_id);
  if (found == marked_.end() || !is_within(path, found->second.mount.point)) return {};
  return found->second.mount.locate(path);
}

bool MountLocks::is_writable_at(uint64_t mount_id, Label label) const {
  const auto found = marked_.find(mount_id);
  return found != marked_.end() && found->second.is_writable && found->second.label == label;
}

std::map<uint64_t, int> MountLocks::list_unlabelled_writable_mounts() const {
  std::map<uint64_t, int> mounts;
  for (const auto& [id, marked] : marked_) {
    const papc_place place = compartment_.paths->at(marked.mount.root);
    if (marked.fd && marked.is_writable && !marked.was_read_only && !marked.mount.is_remote() && marked.label.empty() &&
        papc_check_file({}, PAPC_OP_WRITE, place) == PAPC_ALLOW)
      mounts[id] = marked.fd.get();
  }
  return mounts;
}

bool MountLocks::set_read_only(const MarkedMount& marked, bool read_only) const {
  if (!marked.fd) {
    const Fd found = mounts_.find_file(marked.mount.point);
    return found && get_mount_id(found.get()) == marked.mount.id && set_mount_read_only(found.get(), read_only);
  }
  return read_only ? lock_open_mount(marked.fd.get()) : set_mount_read_only(marked.fd.get(), false);
}

bool MountLocks::lock_mounts_below(Label label) {
  std::vector<MarkedMount*> lower;
  for (auto& [id, marked] : marked_) {
    if (marked.is_writable && !label.within(marked.label)) lower.push_back(&marked);
  }
  if (lower.empty()) return true;

  auto busy = lower.end();
  mounts_.run_inside([&] {
    busy = std::ranges::find_if(lower, [this](const MarkedMount* marked) { return !set_read_only(*marked, true); });
    if (busy == lower.end()) return;
    for (const MarkedMount* marked : std::ranges::subrange(lower.begin(), busy)) {
      if (!marked->was_read_only) set_read_only(*marked, false);
    }
  });
  if (busy != lower.end()) return false;
  for (MarkedMount* marked : lower) marked->is_writable = false;
  return true;
}

}  // namespace papc
