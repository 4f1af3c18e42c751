#include "enforcement/portable/open_cache.h"

#include <dirent.h>
#include <linux/openat2.h>
#include <sys/fanotify.h>

#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

// Each batch can pin a directory's inode in the kernel's memory.
constexpr size_t max_batch_count = 200'000;
constexpr size_t max_queued_batch_count = 4096;
constexpr size_t max_readahead_entry_count = 65536;

}  // namespace

OpenCache::OpenCache(Loop& loop, HostMounts& host, int permission_group, Fd notification_group)
    : host_(host),
      group_(permission_group),
      watcher_(std::move(notification_group)),
      moves_ready_(loop, watcher_.get_fd(), Event::On::readable, [this] { handle_moves(); }),
      work_timer_(loop, [this] { mark_next_batch(); }) {
  clear();
  moves_ready_.arm();
}

void OpenCache::clear() {
  check(fanotify_mark(group_, FAN_MARK_FLUSH, 0, AT_FDCWD, nullptr), "remove fanotify marks");
  watcher_.clear();
  has_listed_files_ = false;
  batch_count_ = 0;
  tables_.clear();
  for (const Compartment* compartment : compartments_) tables_[compartment->paths->get_version()] = compartment->paths;
  readahead_.emplace([this](const std::string& path) -> std::optional<std::vector<DirectoryEntry>> {
    const Fd directory = open_directory(path);
    if (!directory) return {};
    return list_entries(open_subdirectory(directory.get(), ".").get(), max_readahead_entry_count).value_or({});
  });
}

void OpenCache::update_compartment(const Compartment& compartment) {
  compartments_.insert(&compartment);
  if (!tables_.contains(compartment.paths->get_version())) clear();
  if (has_listed_files_) compartment.state->has_unreported_reads = 1;
}

bool OpenCache::is_cacheable(const Location& location, uint64_t inode) const {
  const uint32_t excluded_flags = PAPC_IS_HIDDEN | PAPC_QUIET | (has_listed_files_ ? 0 : PAPC_LISTED);
  return !tables_.empty() && std::ranges::none_of(tables_, [&](const auto& entry) {
    const papc_place place = entry.second->at(location, inode);
    return (place.flags & excluded_flags) != 0 || papc_is_audited(PAPC_OP_READ, place);
  });
}

void OpenCache::add_file(const Location& location, const struct statx& status, papc_place place) {
  if (papc_is_reported(place) && !std::exchange(has_listed_files_, true)) {
    for (const Compartment* compartment : compartments_) compartment->state->has_unreported_reads = 1;
  }
  const bool is_directory = S_ISDIR(status.stx_mode);
  if ((!is_directory && status.stx_nlink != 1) || opened_.size() == max_queued_batch_count) return;
  const std::string path = host_.get_table().path_of(location);
  // Marking one file costs more than an open does, and many are read only once.
  const uint64_t hash = (status.stx_ino ^ uint64_t{status.stx_ctime.tv_nsec} << 32) * 0x9e37'79b9'7f4a'7c15;
  const bool is_repeated =
      std::exchange(opened_hashes_.at(hash >> 48), hash >> 16) == static_cast<uint32_t>(hash >> 16);
  if (!is_directory && !readahead_.value().record_miss(path) && !is_repeated) return;
  if (opened_.empty() || opened_.back().directory != parent_of(path) ||
      opened_.back().entries.size() == EntryBatch::max_entry_count)
    opened_.emplace_back(std::string(parent_of(path)));
  opened_.back().entries.emplace_back(path.substr(path.rfind('/') + 1), status.stx_ino, IFTODT(status.stx_mode));
  if (!work_timer_.armed()) work_timer_.arm_after({});
}

// RESOLVE_CACHED keeps the worker from waiting for a disk.
Fd OpenCache::open_directory(const std::string& path) const {
  const Mount& mount = host_.get_table().mount_at(path);
  if (!MoveWatcher::can_watch(mount) || is_kernel_path(path) || !host_.is_reachable(path)) return {};
  Fd directory = open_path(AT_FDCWD, path, RESOLVE_NO_SYMLINKS | RESOLVE_CACHED, O_DIRECTORY);
  return directory && get_mount_id(directory.get()) == mount.id ? std::move(directory) : Fd();
}

// One batch runs in each turn of the event loop, so an open that is not cached waits for at most one.
void OpenCache::mark_next_batch() {
  std::optional<EntryBatch> batch = readahead_.value().get_next_batch();
  if (!batch && !opened_.empty()) {
    batch = std::move(opened_.front());
    opened_.pop_front();
  }
  if (!batch) return;
  if (++batch_count_ > max_batch_count) clear();
  mark_entries(*batch);
  work_timer_.arm_after({});
}

// Each watch is added before the check that it keeps valid.
void OpenCache::mark_entries(const EntryBatch& batch) {
  const Fd directory = open_directory(batch.directory);
  const Mount& mount = host_.get_table().mount_at(batch.directory);
  std::vector<std::pair<const DirectoryEntry&, Fd>> files;
  for (const DirectoryEntry& entry : batch.entries) {
    if (!directory || (entry.type != DT_REG && entry.type != DT_DIR) ||
        !is_cacheable(mount.locate(rebase("/" + entry.name, "/", batch.directory)), entry.inode))
      continue;
    // RESOLVE_NO_XDEV would also fail on a place, which is a mount point in compartments.
    const bool is_directory = entry.type == DT_DIR;
    Fd file = open_path(directory.get(), entry.name, RESOLVE_CACHED | (is_directory ? 0 : RESOLVE_NO_XDEV), O_NOFOLLOW);
    if (file && (!is_directory || get_mount_id(file.get()) == mount.id)) files.emplace_back(entry, std::move(file));
  }
  if (files.empty() || !watcher_.watch_ancestors(directory.get(), batch.directory, mount) ||
      read_link(fd_directory_.get(), std::to_string(directory.get())) != batch.directory)
    return;
  for (const auto& [entry, file] : files) {
    const bool is_directory = entry.type == DT_DIR;
    struct stat status{};
    if (watcher_.watch_file(file.get(), is_directory) &&
        fstatat(directory.get(), entry.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        status.st_ino == entry.inode && IFTODT(status.st_mode) == entry.type && (is_directory || status.st_nlink == 1))
      set_mark(file.get(), FAN_MARK_ADD | FAN_MARK_EVICTABLE);
  }
}

// On a directory, this kind of mark covers the directory's own opens, and none of its children's.
bool OpenCache::set_mark(int file, unsigned flags) const {
  return fanotify_mark(group_, flags | FAN_MARK_IGNORED_MASK, FAN_OPEN_PERM, fd_directory_.get(),
                       std::to_string(file).c_str()) == 0;
}

// Whether the marks at and below a moved directory are still valid. If so, watches its new ancestors.
bool OpenCache::follow_directory(const Fd& moved) {
  const std::string path = read_link(fd_directory_.get(), std::to_string(moved.get()));
  const Fd directory = path.starts_with('/') ? open_directory(path) : Fd();
  const Mount& mount = host_.get_table().mount_at(path.starts_with('/') ? path : "/");
  const auto holds_place = [&](const auto& entry) { return entry.second->entries().contains(mount.locate(path)); };
  return directory && is_cacheable(mount.locate(path), 0) && std::ranges::none_of(tables_, holds_place) &&
         watcher_.watch_ancestors(directory.get(), path, mount) &&
         read_link(fd_directory_.get(), std::to_string(moved.get())) == path &&
         is_same_file(moved.get(), directory.get());
}

void OpenCache::handle_moves() {
  bool is_valid = true;
  watcher_.read_events([&](const Fd& file, bool is_directory) {
    if (!file || is_directory) {
      is_valid = is_valid && file && follow_directory(file);
    } else if (set_mark(file.get(), FAN_MARK_REMOVE) || errno == ENOENT) {
      watcher_.unwatch_file(file.get());
    } else {
      is_valid = false;
    }
  });
  if (!is_valid) clear();
}

}  // namespace papc
