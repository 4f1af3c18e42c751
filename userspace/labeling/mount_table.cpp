#include "labeling/mount_table.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

// mountinfo writes separators within a field as \ooo.
std::string unescape(std::string_view field) {
  std::string text;
  for (size_t i = 0; i < field.size(); ++i) {
    const bool escaped = field[i] == '\\' && i + 3 < field.size();
    text += escaped ? static_cast<char>(to_number(field.substr(i + 1, 3), 8)) : field[i];
    if (escaped) i += 3;
  }
  return text;
}

std::vector<std::string> layers_in(std::string_view options) {
  std::vector<std::string> layers;
  for (const auto option : split(options, ',')) {
    if (!option.starts_with("lowerdir") && !option.starts_with("upperdir")) continue;
    for (const auto layer : split(option.substr(option.find('=') + 1), ':')) {
      if (layer.starts_with('/')) layers.push_back(unescape(layer));
    }
  }
  return layers;
}

}  // namespace

bool Mount::is_remote() const {
  constexpr std::array<std::string_view, 9> types{"fuse", "fuseblk", "nfs", "nfs4",  "cifs",
                                                  "smb3", "ceph",    "afs", "lustre"};
  return point != "/" && std::ranges::contains(types, std::string_view(type).substr(0, type.find('.')));
}

Location Mount::locate(std::string_view path) const { return {root.device, rebase(path, point, root.path)}; }

MountTable::MountTable(std::string_view mountinfo) {
  std::multimap<uint64_t, Mount> children;
  std::set<uint64_t> ids;
  for (const auto line : split(mountinfo, '\n')) {
    const auto fields = split(line, ' ');
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 3) continue;
    const auto device = split(fields[2], ':');
    Mount mount{.id = to_number(fields[0]),
                .root = {kernel_device(to_number(device.front()), to_number(device.back())), unescape(fields[3])},
                .point = unescape(fields[4]),
                .type = std::string(dash[1])};
    // A namespace's root reads "net:[4026531840]".
    if (!mount.root.path.starts_with('/')) mount.root.path.insert(0, "/");
    if (mount.type == "overlay") mount.layers = layers_in(fields.back());
    for (const auto option : split(mount.type.starts_with("fuse") ? fields.back() : "", ',')) {
      if (option.starts_with("user_id=")) mount.fuse_owner = to_number(option.substr(option.find('=') + 1));
      if (option == "allow_other") mount.allows_other = true;
    }
    const uint64_t parent = to_number(fields[1]);
    ids.insert(mount.id);
    children.emplace(parent == mount.id ? UINT64_MAX : parent, std::move(mount));
  }

  // Among the children of one mount, a shallower one hides the deeper ones, so it is added later.
  const auto add_trees = [&](const auto& self, std::vector<const Mount*> siblings) -> void {
    std::ranges::stable_sort(siblings, std::greater{}, [](const Mount* mount) { return mount->point.size(); });
    for (const Mount* mount : siblings) {
      add(*mount);
      // The file takes several reads, and the kernel uses ids again, so a mount can seem to be below itself.
      if (ids.erase(mount->id) == 0) continue;
      std::vector<const Mount*> below;
      for (auto [child, end] = children.equal_range(mount->id); child != end; ++child) below.push_back(&child->second);
      self(self, std::move(below));
    }
  };
  std::vector<const Mount*> tops;
  for (const auto& [parent, mount] : children) {
    if (!ids.contains(parent)) tops.push_back(&mount);
  }
  add_trees(add_trees, std::move(tops));
  if (!mounts_.contains("/")) throw Error("the root directory is not a mount", "Run the daemon outside any chroot");
}

const Mount& MountTable::mount_at(std::string_view path) const {
  for (;; path = parent_of(path)) {
    if (const auto found = mounts_.find(path); found != mounts_.end()) return found->second;
    if (path.size() <= 1) return mounts_.at("/");
  }
}

std::string MountTable::path_of(const Location& location) const {
  for (const auto& [point, mount] : mounts_) {
    if (mount.root.device == location.device && is_within(location.path, mount.root.path)) {
      return rebase(location.path, mount.root.path, point);
    }
  }
  return location.path;
}

void MountTable::add(Mount mount) {
  remove(mount.point);
  Mount& slot = mounts_[mount.point];
  slot = std::move(mount);
}

void MountTable::remove(const std::string& point) {
  const std::string below = point == "/" ? "/" : point + "/";
  for (auto hidden = mounts_.lower_bound(below); hidden != mounts_.end() && hidden->first.starts_with(below);) {
    hidden = mounts_.erase(hidden);
  }
  mounts_.erase(point);
}

bool is_kernel_path(std::string_view path) {
  return is_within(path, "/proc") || is_within(path, "/sys") || is_within(path, "/dev");
}

}  // namespace papc
