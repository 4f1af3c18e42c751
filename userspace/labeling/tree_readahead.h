// Predicts which files a program will open next, if it is reading a whole tree as `grep -r` or `tar c` does.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "base/directory.h"

namespace papc {

struct EntryBatch {
  static constexpr size_t max_entry_count = 24;

  std::string directory;
  std::vector<DirectoryEntry> entries;
};

// Walks depth first, in the filesystem's order. As with a file's readahead, the window grows while the program keeps
// up with the walk, so the work is in proportion to the program's.
class TreeReadahead {
 public:
  // Returns the entries of the directory at a path, or none if the walk must not enter it.
  using Lister = std::function<std::optional<std::vector<DirectoryEntry>>(const std::string&)>;

  static constexpr size_t min_window = 16;
  static constexpr size_t max_window = 4096;

  explicit TreeReadahead(Lister lister) : lister_(std::move(lister)) {}

  // The program has opened the file at `path` before the walk could return it. Returns whether a walk covers it.
  bool record_miss(std::string_view path);
  // The next entries of the walk, or none if it has ended or used its window.
  std::optional<EntryBatch> get_next_batch();

 private:
  struct Frame {
    std::string path;
    std::vector<DirectoryEntry> entries;
    size_t returned_count = 0;
    size_t subdirectory_index = 0;  // of the next entry to descend into
  };

  // Skips the subdirectories up to the entry `last_visited`, if that is not empty.
  void enter_directory(std::string path, std::string_view last_visited);

  Lister lister_;
  std::vector<Frame> stack_;
  std::deque<std::string> recent_miss_directories_;
  size_t window_ = min_window;
  size_t remaining_count_ = 0;
};

}  // namespace papc
