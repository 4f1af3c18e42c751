// Resolves the symbolic links in a policy's paths, without entering a mount that could block.
#pragma once

#include <array>
#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace papc {

// Says which paths a lookup may touch. This base class allows all.
class PathAccess {
 public:
  virtual ~PathAccess() = default;

  virtual bool is_reachable(std::string_view /*path*/) { return true; }
  // After an operation on `path` has failed: returns true if its whole mount now counts as unreachable instead.
  virtual bool exclude_after_error(std::string_view /*path*/) { return false; }
};

PathAccess& get_unrestricted_access();

// The device, the inode, and the seconds and nanoseconds of the change time.
using DirectoryStamp = std::array<uint64_t, 4>;

// It remembers each directory that it has resolved, so use one object for one pass over a policy.
class SymlinkResolver {
 public:
  explicit SymlinkResolver(PathAccess& access = get_unrestricted_access()) : access_(access) {}

  // Returns the canonical form of the absolute, normal `path`, or an errno. What is absent or unreachable is taken to
  // hold no link.
  std::expected<std::string, int> resolve_path(std::string_view path);
  // A value that differs after any change to the entries of the directory at `path`. None if `path` has a symbolic link
  // in it, or if the last change is so recent that another could get the same time.
  std::optional<DirectoryStamp> get_directory_stamp(std::string_view path);

 private:
  std::expected<std::string, int> resolve_entry(const std::string& directory, std::string_view name,
                                                int& remaining_links);

  PathAccess& access_;
  std::unordered_map<std::string, std::expected<std::string, int>> directories_;
};

}  // namespace papc
