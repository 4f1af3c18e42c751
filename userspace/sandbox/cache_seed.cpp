#include "sandbox/cache_seed.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <tuple>

#include "base/directory.h"
#include "base/error.h"

namespace papc {
namespace {

// In the cache's root. A file is copied to this name and then renamed, so that no reader sees part of it.
constexpr const char* partial_name = ".partial";

bool copy_contents(int source, int destination) {
  std::vector<char> buffer(1 << 16);
  while (const ssize_t size = read(source, buffer.data(), buffer.size())) {
    if (size < 0 || !write_all(destination, {buffer.data(), static_cast<size_t>(size)})) return false;
  }
  return true;
}

void copy_cache_file(int source, int destination, const std::string& name, mode_t mode, int cache_root) {
  const Fd input(openat(source, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!input) return;
  const Fd output(openat(cache_root, partial_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & ACCESSPERMS));
  if (!output || !copy_contents(input.get(), output.get()) ||
      renameat(cache_root, partial_name, destination, name.c_str()) != 0) {
    unlinkat(cache_root, partial_name, 0);
  }
}

bool is_newer(const struct stat& file, const struct stat& other) {
  return std::tie(file.st_mtim.tv_sec, file.st_mtim.tv_nsec) > std::tie(other.st_mtim.tv_sec, other.st_mtim.tv_nsec);
}

// The engines refuse paths above a few KiB, which bounds the recursion.
void copy_cache_directory(int source, int destination, int cache_root) {
  for (const std::string& name : list_directory(source).value_or(std::vector<std::string>())) {
    struct stat original{};
    struct stat copy{};
    if (name == partial_name || fstatat(source, name.c_str(), &original, AT_SYMLINK_NOFOLLOW) != 0) continue;
    const bool exists = fstatat(destination, name.c_str(), &copy, AT_SYMLINK_NOFOLLOW) == 0;
    if (S_ISDIR(original.st_mode)) {
      if (!exists) mkdirat(destination, name.c_str(), ACCESSPERMS);
      const Fd from = open_subdirectory(source, name);
      const Fd to = open_subdirectory(destination, name);
      if (from && to) copy_cache_directory(from.get(), to.get(), cache_root);
    } else if (S_ISLNK(original.st_mode) && !exists) {
      std::ignore = symlinkat(read_link(source, name).c_str(), destination, name.c_str());
    } else if (S_ISREG(original.st_mode) && (!exists || is_newer(original, copy))) {
      copy_cache_file(source, destination, name, original.st_mode, cache_root);
    }
  }
}

}  // namespace

void seed_cache(const std::string& source_directory, const std::string& cache_directory) {
  const Fd source = open_subdirectory(AT_FDCWD, source_directory);
  const Fd cache = open_file(cache_directory, O_RDONLY | O_DIRECTORY);
  check(flock(cache.get(), LOCK_EX), "lock " + cache_directory);
  unlinkat(cache.get(), partial_name, 0);
  copy_cache_directory(source.get(), cache.get(), cache.get());
}

}  // namespace papc
