#include "enforcement/lsm/kernel_table.h"

#include <bpf/bpf.h>

#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

constexpr papc_peer unlisted_peer{.flags = PAPC_PEER_HOST};

}  // namespace

template <typename Key>
MapEntries<Key>::~MapEntries() {
  for (const Key& key : keys_) bpf_map_delete_elem(map_, &key);
}

template <typename Key>
void MapEntries<Key>::store(std::vector<Key> keys, const std::vector<papc_node>& nodes) {
  keys_ = std::move(keys);
  auto count = static_cast<uint32_t>(keys_.size());
  if (count == 0 || bpf_map_update_batch(map_, keys_.data(), nodes.data(), &count, nullptr) == 0) return;
  throw Error("the kernel's table of places has no room: " + std::generic_category().message(errno),
              "End some servers, or list fewer places");
}

template class MapEntries<papc_child_key>;
template class MapEntries<papc_inode_key>;

KernelTree::KernelTree(int children_map, SlotTable& slots, std::shared_ptr<const PathTable> table)
    : paths(std::move(table)), children(children_map) {
  uint32_t next_id = slots.allocate_table_ids(paths->entries().size());
  std::vector<papc_child_key> keys;
  std::vector<papc_node> nodes;
  nodes.reserve(paths->entries().size());
  std::map<std::pair<uint32_t, std::string_view>, papc_node*> nodes_by_location;
  // A parent sorts before its children.
  for (const auto& [location, entry] : paths->entries()) {
    const papc_node node{entry.place, entry.peer.value_or(unlisted_peer), next_id++};
    if (location.path == "/") {
      nodes_by_location[{location.device, location.path}] = &(roots[location.device] = node);
      continue;
    }
    const std::string_view name = std::string_view(location.path).substr(location.path.rfind('/') + 1);
    papc_node& parent = *nodes_by_location.at({location.device, parent_of(location.path)});
    parent.child_lengths |= papc_length_bit(name.size());
    name.copy(keys.emplace_back(parent.id).name, sizeof papc_child_key::name - 1);
    nodes_by_location[{location.device, location.path}] = &nodes.emplace_back(node);
  }
  children.store(std::move(keys), nodes);
}

KernelTable::KernelTable(int inodes_map, uint32_t table_id, std::shared_ptr<const KernelTree> shared_tree,
                         const MountNamespace& mounts, const MountTable& host)
    : id(table_id), tree(std::move(shared_tree)), inodes(inodes_map) {
  // The programs refuse a filesystem that has no root here, but for a procfs, which they take as the compartment's own.
  std::map<uint32_t, papc_node> roots = tree->roots;
  for (const MountTable* table : {&host, &mounts.get_mounts()}) {
    for (const auto& [point, mount] : table->mounts()) {
      roots.try_emplace(mount.root.device, papc_node{.peer = unlisted_peer});
    }
  }
  roots.erase(mounts.get_mounts().mount_at("/proc").root.device);
  for (const uint32_t device : mounts.get_private_devices()) roots[device] = {{.flags = PAPC_PRIVATE}, unlisted_peer};

  std::vector<papc_inode_key> keys;
  std::vector<papc_node> nodes;
  for (const auto& [device, node] : roots) {
    keys.push_back({id, device, 0});
    nodes.push_back(node);
  }
  for (const auto& [file, label] : tree->paths->linked()) {
    keys.push_back({id, file.first, file.second});
    nodes.push_back({{label.bits()}});
  }
  inodes.store(std::move(keys), nodes);
}

}  // namespace papc
