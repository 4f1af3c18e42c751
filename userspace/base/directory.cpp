#include "base/directory.h"

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <ranges>

namespace papc {

Fd open_subdirectory(int parent, const std::string& name) {
  return Fd(openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

std::expected<std::vector<DirectoryEntry>, int> list_entries(int directory, size_t max_count) {
  std::vector<DirectoryEntry> entries;
  alignas(dirent64) std::array<char, 32768> buffer;
  while (entries.size() <= max_count) {
    const ssize_t size = getdents64(directory, buffer.data(), buffer.size());
    if (size < 0) return std::unexpected(errno);
    if (size == 0) break;
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer.at(offset));
      if (const std::string_view name = entry->d_name; name != "." && name != "..")
        entries.push_back({std::string(name), entry->d_ino, entry->d_type});
      offset += entry->d_reclen;
    }
  }
  return entries;
}

std::expected<std::vector<std::string>, int> list_directory(int directory) {
  return list_entries(directory).transform([](const std::vector<DirectoryEntry>& entries) {
    return entries | std::views::transform(&DirectoryEntry::name) | std::ranges::to<std::vector>();
  });
}

}  // namespace papc
