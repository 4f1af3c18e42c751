// The files whose opens need no decision. Each has an ignore mark, so the kernel does not send its opens to the worker.
//
// A mark is on an inode that was seen at a path where any compartment may read it. So it gives no more access than a
// descriptor that was opened then. The kernel clears it when the file is written, and this class removes it when the
// file or one of its ancestors gets another name.
#pragma once

#include <deque>

#include "base/loop.h"
#include "isolation/compartment.h"
#include "labeling/move_watcher.h"
#include "labeling/tree_readahead.h"

namespace papc {

class OpenCache {
 public:
  // The marks are added to `permission_group`. `notification_group` is as for MoveWatcher.
  OpenCache(Loop& loop, HostMounts& host, int permission_group, Fd notification_group);

  // Call before the compartment's mounts are marked, and whenever its path table changes.
  void update_compartment(const Compartment& compartment);
  void remove_compartment(const Compartment& compartment) { compartments_.erase(&compartment); }
  // Queues a file that has just been opened with no report.
  void add_file(const Location& location, const struct statx& status, papc_place place);
  bool has_pending_work() const { return work_timer_.armed(); }
  // Removes the marks of the files that have been moved or linked so far.
  void handle_moves();

 private:
  bool is_cacheable(const Location& location, uint64_t inode) const;
  // An O_PATH descriptor of the host's directory at `path`, if its entries may be cacheable.
  Fd open_directory(const std::string& path) const;
  void mark_next_batch();
  void mark_entries(const EntryBatch& batch);
  bool set_mark(int file, unsigned flags) const;
  bool follow_directory(const Fd& directory);
  void clear();

  HostMounts& host_;
  int group_;
  Fd fd_directory_ = open_file("/proc/self/fd", O_PATH);
  MoveWatcher watcher_;
  std::set<const Compartment*> compartments_;
  std::map<uint64_t, std::shared_ptr<const PathTable>> tables_;  // those that the marks are valid for, by version
  bool has_listed_files_ = false;
  size_t batch_count_ = 0;  // since clear()
  std::deque<EntryBatch> opened_;
  std::vector<uint32_t> opened_hashes_ = std::vector<uint32_t>(1 << 16);  // of the files that were opened lately
  std::optional<TreeReadahead> readahead_;
  Event moves_ready_;
  Event work_timer_;
};

}  // namespace papc
