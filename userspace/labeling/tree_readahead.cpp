#include "labeling/tree_readahead.h"

#include <dirent.h>

#include <algorithm>

#include "base/text.h"

namespace papc {
namespace {

// A walk starts in a directory that has `min_miss_count` of the last `recent_miss_count` misses.
constexpr ptrdiff_t min_miss_count = 3;
constexpr size_t recent_miss_count = 12;

std::string_view get_last_component(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

bool TreeReadahead::record_miss(std::string_view path) {
  const std::string directory(parent_of(path));
  if (!stack_.empty() && stack_.back().path == directory) {
    remaining_count_ = window_ = std::min(2 * window_, max_window);
    return true;
  }
  if (recent_miss_directories_.size() == recent_miss_count) recent_miss_directories_.pop_front();
  recent_miss_directories_.push_back(directory);
  if (std::ranges::count(recent_miss_directories_, directory) < min_miss_count) return false;
  std::erase(recent_miss_directories_, directory);
  const bool is_sequential = !stack_.empty() && is_within(directory, parent_of(stack_.back().path));
  remaining_count_ = window_ = std::clamp(is_sequential ? 2 * window_ : window_ / 2, min_window, max_window);
  stack_.clear();
  enter_directory(directory, get_last_component(path));
  return true;
}

void TreeReadahead::enter_directory(std::string path, std::string_view last_visited) {
  remaining_count_ -= std::min<size_t>(remaining_count_, 1);
  auto entries = lister_(path);
  if (!entries) return;
  Frame& frame = stack_.emplace_back(std::move(path), std::move(*entries));
  const auto visited = std::ranges::find(frame.entries, last_visited, &DirectoryEntry::name);
  if (visited != frame.entries.end()) frame.subdirectory_index = visited - frame.entries.begin() + 1;
}

std::optional<EntryBatch> TreeReadahead::get_next_batch() {
  while (remaining_count_ > 0 && !stack_.empty()) {
    Frame& frame = stack_.back();
    if (frame.returned_count < frame.entries.size()) {
      const size_t count =
          std::min({frame.entries.size() - frame.returned_count, EntryBatch::max_entry_count, remaining_count_});
      const auto entries = std::span(frame.entries).subspan(frame.returned_count, count);
      frame.returned_count += count;
      remaining_count_ -= count;
      return EntryBatch{frame.path, {entries.begin(), entries.end()}};
    }
    if (frame.subdirectory_index < frame.entries.size()) {
      const DirectoryEntry& entry = frame.entries[frame.subdirectory_index++];
      if (entry.type == DT_DIR) enter_directory(rebase("/" + entry.name, "/", frame.path), "");
      continue;
    }
    const std::string finished = std::move(frame.path);
    stack_.pop_back();
    if (stack_.empty() && finished != "/")
      enter_directory(std::string(parent_of(finished)), get_last_component(finished));
  }
  return {};
}

}  // namespace papc
