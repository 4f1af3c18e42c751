#include "base/directory_tree.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <tuple>

#include "base/directory.h"

namespace papc {
namespace {

constexpr int max_tree_depth = 256;  // each level holds a descriptor

std::vector<std::string> list_from_start(int directory) {
  lseek(directory, 0, SEEK_SET);
  return list_directory(directory).value_or(std::vector<std::string>());
}

bool add_disk_usage(int directory, int depth, uint64_t& total_bytes) {
  for (const std::string& name : list_from_start(directory)) {
    struct stat status{};
    if (fstatat(directory, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    const uint64_t link_count = S_ISDIR(status.st_mode) ? 1 : std::max<uint64_t>(status.st_nlink, 1);
    total_bytes += 512 * std::max<uint64_t>(status.st_blocks / link_count, 1);
    if (!S_ISDIR(status.st_mode)) continue;
    const Fd child = open_subdirectory(directory, name);
    if (child && (depth == max_tree_depth || !add_disk_usage(child.get(), depth + 1, total_bytes))) return false;
  }
  return true;
}

// Moves each directory at `max_tree_depth` into `root`, and returns true if there was one.
bool remove_entries(int root, int directory, int depth) {
  bool has_moved = false;
  for (const std::string& name : list_from_start(directory)) {
    struct stat status{};
    if (unlinkat(directory, name.c_str(), 0) == 0 ||
        fstatat(directory, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISDIR(status.st_mode))
      continue;
    if ((status.st_mode & S_IRWXU) != S_IRWXU)
      std::ignore = fchmodat(directory, name.c_str(), S_IRWXU, AT_SYMLINK_NOFOLLOW);
    if (depth == max_tree_depth) {
      has_moved |= renameat(directory, name.c_str(), root, (".moved-" + std::to_string(status.st_ino)).c_str()) == 0;
    } else if (const Fd child = open_subdirectory(directory, name)) {
      has_moved |= remove_entries(root, child.get(), depth + 1);
      unlinkat(directory, name.c_str(), AT_REMOVEDIR);
    }
  }
  return has_moved;
}

}  // namespace

std::optional<uint64_t> measure_disk_usage(int directory) {
  uint64_t total_bytes = 0;
  return add_disk_usage(directory, 0, total_bytes) ? std::optional(total_bytes) : std::nullopt;
}

void remove_contents(int directory) {
  fchmod(directory, S_IRWXU);
  while (remove_entries(directory, directory, 0)) continue;
}

}  // namespace papc
