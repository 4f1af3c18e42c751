#include "enforcement/portable/change_delegator.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "base/shared_mapping.h"
#include "base/text.h"

namespace papc {
namespace {

// Copying a namespace costs about as much as this many queries.
constexpr size_t min_change_count = 8;
constexpr size_t max_copy_count = 4;

}  // namespace

bool ChangeDelegator::count_change() { return ++change_count_ == min_change_count; }

std::optional<ipc::Delegation> ChangeDelegator::create_delegation(const std::map<uint64_t, int>& writable_mounts) {
  using enum ipc::Delegation::Treatment;
  if (copies_.size() == max_copy_count) return {};
  if (!generation_) {
    generation_file_ = Fd(check(memfd_create("generation", MFD_CLOEXEC), "create a file in memory"));
    check(ftruncate(generation_file_.get(), sizeof(uint32_t)), "resize a file in memory");
    generation_ = map_shared<std::atomic<uint32_t>>(generation_file_.get());
  }
  const MountNamespace& mounts = compartment_.mounts.value();
  const PathTable& paths = *compartment_.paths;
  const Fd namespaces = open_file("/proc/self/ns", O_PATH);
  std::vector<ipc::Delegation::Rule> rules;
  std::vector<std::string> delegated_points;
  Copy copy;
  mounts.run_inside([&] {
    check(unshare(CLONE_NEWNS), "copy a compartment's mount namespace");
    copy.mount_namespace = Fd(check(openat(namespaces.get(), "mnt", O_RDONLY | O_CLOEXEC), "open a mount namespace"));
    copy.root = open_file("/", O_PATH);
    if (!set_mount_read_only(copy.root.get(), true, AT_RECURSIVE)) fail("make a copy of the mounts read-only");
    for (const auto& [point, mount] : mounts.get_mounts().mounts()) {
      const papc_place place = paths.at(mount.root);
      const auto original = writable_mounts.find(mount.id);
      const bool is_private = mount.type == "tmpfs" && point != "/dev" &&
                              std::ranges::contains(mounts.get_private_devices(), mount.root.device);
      const auto entries = paths.list_entries_below(mount.root);
      // A mount below a delegated one can be moved with its parent, away from the paths of its rules.
      const bool is_movable = std::ranges::any_of(delegated_points, std::bind_front(is_within, point));
      const bool is_delegated = original != writable_mounts.end() && (place.flags & PAPC_TRAITS) == 0 &&
                                !paths.has_linked_files_on(mount.root.device) && (entries.empty() || !is_movable);
      Fd root = is_private || is_delegated ? open_path(AT_FDCWD, point, RESOLVE_NO_SYMLINKS, O_DIRECTORY) : Fd();
      if (!root || (is_delegated && !is_same_file(root.get(), original->second)) ||
          !set_mount_read_only(root.get(), false)) {
        rules.emplace_back(point, queried);
        continue;
      }
      rules.emplace_back(point, papc_is_reported(place) ? reported : unreported);
      if (is_private) continue;
      for (const auto& [location, entry] : entries) {
        std::string path = rebase(location.path, mount.root.path, point);
        if (mounts.get_mounts().mount_at(path).id == mount.id)
          rules.emplace_back(std::move(path), (entry.place.flags & PAPC_IS_ROOT) != 0 ? queried : queried_entry);
      }
      delegated_points.push_back(point);
      copy.original_ids[get_mount_id(root.get())] = mount.id;
      copy.writable_mounts[mount.id] = std::move(root);
    }
  });
  std::atomic_ref(compartment_.state->has_delegation).store(1);
  return ipc::Delegation{std::move(rules),        duplicate(copies_.emplace_back(std::move(copy)).root.get()),
                         duplicate(flow_socket_), duplicate(generation_file_.get()),
                         generation_->load(),     compartment_.cgroup.id()};
}

void ChangeDelegator::revoke() {
  change_count_ = 0;
  if (generation_) ++*generation_;
  copies_.remove_if([](const Copy& copy) {
    bool is_unused = false;
    run_in_mount_namespace(copy.mount_namespace,
                           [&] { is_unused = set_mount_read_only(copy.root.get(), true, AT_RECURSIVE); });
    return is_unused;
  });
}

bool ChangeDelegator::lock_copies() {
  revoke();
  bool is_locked = true;
  for (const Copy& copy : copies_) {
    run_in_mount_namespace(copy.mount_namespace, [&] {
      for (const auto& [id, root] : copy.writable_mounts) is_locked &= lock_open_mount(root.get());
    });
  }
  return is_locked;
}

uint64_t ChangeDelegator::get_original(uint64_t mount_id) const {
  for (const Copy& copy : copies_) {
    if (const auto found = copy.original_ids.find(mount_id); found != copy.original_ids.end()) return found->second;
  }
  return mount_id;
}

}  // namespace papc
