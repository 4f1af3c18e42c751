#include "labeling/symlink_resolver.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <ctime>

#include "base/error.h"
#include "base/text.h"

namespace papc {

PathAccess& get_unrestricted_access() {
  static PathAccess access;
  return access;
}

std::expected<std::string, int> SymlinkResolver::resolve_path(std::string_view path) {
  if (path == "/") return "/";
  const std::string parent(parent_of(path));
  auto directory = directories_.find(parent);
  if (directory == directories_.end()) directory = directories_.emplace(parent, resolve_path(parent)).first;
  int remaining_links = 40;
  return directory->second.and_then(
      [&](const std::string& real) { return resolve_entry(real, path.substr(path.rfind('/') + 1), remaining_links); });
}

std::optional<DirectoryStamp> SymlinkResolver::get_directory_stamp(std::string_view path) {
  constexpr time_t max_timestamp_granularity_seconds = 2;
  const auto real = resolve_path(path);
  struct stat status{};
  if (real != path || !access_.is_reachable(path) || lstat(real->c_str(), &status) != 0 ||
      status.st_ctim.tv_sec + max_timestamp_granularity_seconds >= time(nullptr))
    return {};
  return DirectoryStamp{status.st_dev, status.st_ino, static_cast<uint64_t>(status.st_ctim.tv_sec),
                        static_cast<uint64_t>(status.st_ctim.tv_nsec)};
}

// `directory` is canonical.
std::expected<std::string, int> SymlinkResolver::resolve_entry(const std::string& directory, std::string_view name,
                                                               int& remaining_links) {
  if (name == ".") return directory;
  if (name == "..") return std::string(parent_of(directory));
  std::string path = directory;
  path.append(directory == "/" ? "" : "/").append(name);
  if (!access_.is_reachable(path)) return path;
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  if (const int error = errno; size < 0) {
    if (error == EINVAL || is_absent_error(error) || access_.exclude_after_error(path)) return path;
    return std::unexpected(error);
  }
  if (--remaining_links < 0) return std::unexpected(ELOOP);
  std::expected<std::string, int> resolved = target[0] == '/' ? "/" : directory;
  for (const std::string_view component : split({target.data(), static_cast<size_t>(size)}, '/')) {
    if (resolved) resolved = resolve_entry(*resolved, component, remaining_links);
  }
  return resolved;
}

}  // namespace papc
