#include "labeling/move_watcher.h"

#include <sys/fanotify.h>
#include <sys/statfs.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/directory.h"
#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

// A change of a file's link count is reported as FAN_ATTRIB.
constexpr uint64_t file_event_mask = FAN_MOVE_SELF | FAN_ATTRIB;
constexpr uint64_t directory_event_mask = FAN_MOVE_SELF | FAN_ONDIR;

std::string_view get_id_bytes(const auto& filesystem_id) {
  return {reinterpret_cast<const char*>(&filesystem_id), sizeof filesystem_id};
}

}  // namespace

bool MoveWatcher::can_watch(const Mount& mount) {
  constexpr std::array<std::string_view, 8> types{"ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "tmpfs", "zfs"};
  return std::ranges::contains(types, mount.type);
}

bool MoveWatcher::watch_file(int file, bool is_directory) {
  // The kernel can evict a directory's inode while it keeps a descendant's, so only a file's mark is evictable.
  return fanotify_mark(group_.get(), FAN_MARK_ADD | (is_directory ? 0 : FAN_MARK_EVICTABLE),
                       is_directory ? directory_event_mask : file_event_mask, fd_directory_.get(),
                       std::to_string(file).c_str()) == 0;
}

bool MoveWatcher::watch_ancestors(int directory, std::string_view path, const Mount& mount) {
  struct statfs filesystem{};
  if (fstatfs(directory, &filesystem) != 0) return false;
  mount_points_.insert_or_assign(std::string(get_id_bytes(filesystem.f_fsid)), mount.point);
  for (std::string relative = ".";
       fanotify_mark(group_.get(), FAN_MARK_ADD, directory_event_mask, directory, relative.c_str()) == 0;
       relative += "/..", path = parent_of(path)) {
    if (path == mount.point) return true;
  }
  return false;
}

void MoveWatcher::unwatch_file(int file) {
  fanotify_mark(group_.get(), FAN_MARK_REMOVE, file_event_mask, fd_directory_.get(), std::to_string(file).c_str());
}

void MoveWatcher::clear() {
  check(fanotify_mark(group_.get(), FAN_MARK_FLUSH, 0, AT_FDCWD, nullptr), "remove fanotify marks");
}

void MoveWatcher::read_events(const Handler& handler) {
  alignas(fanotify_event_metadata) std::array<char, 32768> buffer;
  // One descriptor for each filesystem. Keeping them would prevent an unmount.
  std::map<std::string, Fd, std::less<>> roots;
  for (ssize_t size = 0; (size = read(group_.get(), buffer.data(), buffer.size())) > 0;) {
    for (ssize_t offset = 0; offset < size;) {
      fanotify_event_metadata event{};  // an event is aligned to 4 bytes only
      std::memcpy(&event, &buffer.at(offset), sizeof event);
      auto* info = reinterpret_cast<fanotify_event_info_fid*>(buffer.data() + offset + sizeof event);
      offset += event.event_len;
      const auto point =
          event.event_len > sizeof event ? mount_points_.find(get_id_bytes(info->fsid)) : mount_points_.end();
      if (point == mount_points_.end()) {
        handler(Fd(), true);
        continue;
      }
      Fd& root = roots[point->first];
      if (!root) {
        struct statfs filesystem{};
        root = open_subdirectory(AT_FDCWD, point->second);
        if (fstatfs(root.get(), &filesystem) != 0 || get_id_bytes(filesystem.f_fsid) != point->first) root.reset();
      }
      const Fd file(open_by_handle_at(root.get(), reinterpret_cast<file_handle*>(info->handle), O_PATH | O_CLOEXEC));
      if (file || errno != ESTALE) handler(file, (event.mask & FAN_ONDIR) != 0);
    }
  }
}

}  // namespace papc
