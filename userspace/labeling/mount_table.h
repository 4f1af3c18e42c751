// The mounts of one namespace, and the translation between paths and locations.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/path_fd.h"

namespace papc {

// Where a file is, whichever mount it is reached by: a filesystem, and a path from that filesystem's root.
struct Location {
  uint32_t device = 0;  // the superblock's, in the kernel's own encoding
  std::string path;

  auto operator<=>(const Location&) const = default;
};

struct Mount {
  uint64_t id = 0;
  Location root;
  std::string point;
  std::string type;
  std::vector<std::string> layers;  // of an overlay
  uid_t fuse_owner = 0;             // the user who serves a FUSE mount
  bool allows_other = false;        // a FUSE mount is open to other users than its owner

  // Whether a process or another host serves it, so that any operation on it can block indefinitely.
  bool is_remote() const;
  // `path` is within `point`.
  Location locate(std::string_view path) const;
  bool operator==(const Mount&) const = default;
};

class MountTable {
 public:
  using Mounts = std::map<std::string, Mount, std::less<>>;

  // Keeps the mounts that a path can reach, from the text of a mountinfo file.
  explicit MountTable(std::string_view mountinfo);

  const Mounts& mounts() const { return mounts_; }
  const Mount& mount_at(std::string_view path) const;
  Location locate(std::string_view path) const { return mount_at(path).locate(path); }
  // A path that leads to `location`, or its own if no mount shows it.
  std::string path_of(const Location& location) const;
  // Adds a mount on top of whatever is at its point.
  void add(Mount mount);
  // Removes the mounts at and below `point`.
  void remove(const std::string& point);

 private:
  Mounts mounts_;
};

// Whether `path` is in /proc, /sys or /dev, which hold no places.
bool is_kernel_path(std::string_view path);

}  // namespace papc
