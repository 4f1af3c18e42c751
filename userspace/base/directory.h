// Directory access by descriptor, for trees that another process can change during a walk.
#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <vector>

#include "base/fd.h"

namespace papc {

// Opens the directory `name` in `parent` for reading. Fails, with errno set, if `name` is a symbolic link.
Fd open_subdirectory(int parent, const std::string& name);

struct DirectoryEntry {
  std::string name;
  uint64_t inode = 0;
  unsigned char type = 0;  // a DT_ constant
};

// The entries of `directory` in the filesystem's order, without "." and "..", or an errno. Stops once it has more than
// `max_count`.
std::expected<std::vector<DirectoryEntry>, int> list_entries(int directory, size_t max_count = SIZE_MAX);
// The entry names of `directory`, without "." and "..", or an errno.
std::expected<std::vector<std::string>, int> list_directory(int directory);

}  // namespace papc
