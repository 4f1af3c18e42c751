// Reports when a file may have gained a name, or a directory has been moved, on the host.
#pragma once

#include <fcntl.h>

#include <functional>
#include <map>

#include "labeling/mount_table.h"

namespace papc {

class MoveWatcher {
 public:
  // Gets an O_PATH descriptor of the file or directory, or an empty one if it cannot be identified.
  using Handler = std::function<void(const Fd& file, bool is_directory)>;

  // `group` is a non-blocking fanotify group with FAN_REPORT_FID.
  explicit MoveWatcher(Fd group) : group_(std::move(group)) {}

  // Whether every rename on `mount` is made by this kernel, and its file handles can be opened.
  static bool can_watch(const Mount& mount);

  int get_fd() const { return group_.get(); }
  // Each takes an O_PATH descriptor, and returns false on failure. A directory's inode stays in memory until clear().
  bool watch_file(int file, bool is_directory);
  // Watches `directory`, which is at `path` in `mount`, and each of its ancestors in that mount.
  bool watch_ancestors(int directory, std::string_view path, const Mount& mount);
  void unwatch_file(int file);
  void clear();
  // Calls `handler` for each event so far, unless its file no longer exists.
  void read_events(const Handler& handler);

 private:
  Fd group_;
  Fd fd_directory_ = open_file("/proc/self/fd", O_PATH);
  std::map<std::string, std::string, std::less<>> mount_points_;  // by the bytes of a filesystem id
};

}  // namespace papc
