// One compartment's mounts under the portable engine: which have a fanotify mark, and which are still writable.
#pragma once

#include "enforcement/mode.h"
#include "isolation/compartment.h"

namespace papc {

// The places of `paths` that differ from their parent in whether, or at which label, they are writable.
std::set<std::string> find_write_boundaries(const PathTable& paths, const MountTable& host);

class MountLocks {
 public:
  // Each open on a mount that holds a place is sent to `fanotify_group`. `on_mark` gets the id of each such mount. The
  // kernel reuses the id of a mount that the host has detached, so only the latest mark of an id is valid.
  MountLocks(Compartment& compartment, int fanotify_group, SupervisorMode mode, std::function<void(uint64_t)> on_mark)
      : compartment_(compartment),
        mounts_(compartment.mounts.value()),
        group_(fanotify_group),
        mode_(mode),
        on_mark_(std::move(on_mark)) {}

  // Brings in the host's new mounts, and makes each of `boundaries` a mount of what is now at its path.
  void sync_mounts(std::set<std::string> boundaries);

  bool is_marked(uint64_t mount_id) const { return marked_.contains(mount_id); }
  // Empty if the mount has been moved or detached, so that `path` no longer says where the file is.
  std::optional<Location> locate(uint64_t mount_id, std::string_view path) const;
  // Whether a file of `label` that is opened through this mount would prevent a raise above that label.
  bool is_writable_at(uint64_t mount_id, Label label) const;
  // The descriptors of those that are local and are kept open, by mount id.
  std::map<uint64_t, int> list_unlabelled_writable_mounts() const;
  // Makes every mount below `label` read-only, or none: the kernel refuses while one has a writer.
  bool lock_mounts_below(Label label);

 private:
  struct MarkedMount {
    Mount mount;
    Label label;
    bool is_writable = false;
    bool was_read_only = false;  // on the host
    Fd fd;                       // of a writable mount, unless too many are open
  };

  bool holds_places(const Mount& mount) const;
  bool is_free_of_places(const std::string& path) const;
  void mark_existing_mounts();
  MarkedMount& mark_mount(int fd, const Mount& mount);
  void prepare_new_mount(int fd, const Mount& mount);
  bool set_read_only(const MarkedMount& marked, bool read_only) const;

  Compartment& compartment_;
  MountNamespace& mounts_;
  int group_;
  SupervisorMode mode_;
  std::function<void(uint64_t)> on_mark_;
  std::map<uint64_t, MarkedMount> marked_;  // by mount id
  size_t open_mount_count_ = 0;
};

}  // namespace papc
