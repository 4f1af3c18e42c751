// Path tables, as entries of the lsm engine's maps. Each object removes its entries on destruction.
#pragma once

#include "enforcement/slot_table.h"
#include "isolation/compartment.h"
#include "places_abi.h"

namespace papc {

// The entries of one BPF hash map.
template <typename Key>
class MapEntries {
 public:
  explicit MapEntries(int map) : map_(map) {}
  MapEntries(const MapEntries&) = delete;
  MapEntries& operator=(const MapEntries&) = delete;
  ~MapEntries();

  void store(std::vector<Key> keys, const std::vector<papc_node>& nodes);

 private:
  int map_;
  std::vector<Key> keys_;
};

// The tree of names of one PathTable. All compartments with that table share it.
struct KernelTree {
  KernelTree(int children_map, SlotTable& slots, std::shared_ptr<const PathTable> table);

  std::shared_ptr<const PathTable> paths;
  std::map<uint32_t, papc_node> roots;  // by device
  MapEntries<papc_child_key> children;
};

// The roots of the filesystems that one compartment can reach, and its hard-linked files.
struct KernelTable {
  KernelTable(int inodes_map, uint32_t table_id, std::shared_ptr<const KernelTree> shared_tree,
              const MountNamespace& mounts, const MountTable& host);

  uint32_t id;
  std::shared_ptr<const KernelTree> tree;
  MapEntries<papc_inode_key> inodes;
};

}  // namespace papc
