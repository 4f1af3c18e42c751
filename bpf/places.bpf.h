// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Finds the place of a dentry. A label belongs to the path, so this goes by names, from the root of the filesystem.
#pragma once

#include "compartment.bpf.h"
// clang-format off
#include <bpf/bpf_core_read.h>
#include <linux/magic.h>
// clang-format on

#include "kernel.bpf.h"
#include "places_abi.h"

// A path from a filesystem's root can be longer than any path that a process sees.
#define LOCATION_MAX (2 * PAPC_PATH_MAX)
#define SCRATCH_PER_CPU 4
#define CACHE_SET_BITS 13
#define CACHE_WAYS 4

// The address of the kernel's count of renames. If it is 0, nothing is cached.
__u64 rename_count_address = 0;

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, 1 << 19);
  __type(key, struct papc_child_key);
  __type(value, struct papc_node);
} children SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, 1 << 19);
  __type(key, struct papc_inode_key);
  __type(value, struct papc_node);
} inodes SEC(".maps");

struct scratch {
  __u64 busy;
  __u32 start;  // of `path`. Kept here, the verifier does not follow these two through each turn of a loop
  __u32 depth;
  struct papc_child_key key;
  __u8 lengths[LOCATION_MAX / 2];  // of each name in `path`, innermost first
  char path[LOCATION_MAX + 256];   // ends at LOCATION_MAX
  struct papc_flow flow;
  char object[2 * PAPC_PATH_MAX];  // the object, then the source
};

// A program can be preempted, so each CPU has a few.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, SCRATCH_PER_CPU);
  __type(key, __u32);
  __type(value, struct scratch);
} scratches SEC(".maps");

// How far down the tree of names a path has come.
struct position {
  __u64 label;
  __u32 flags;
  __u32 node;
  __u32 child_lengths;  // 0 once the path has left the tree
};

// Positions of directories. `check` binds an entry to a dentry, a table and the count of renames, and to its own
// fields, so that an entry that is stale or half written is a miss.
struct cache_set {
  struct cache_entry {
    __u64 check;
    __u64 label;
    __u64 node_and_lengths;
    __u64 flags;
  } ways[CACHE_WAYS];
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1 << CACHE_SET_BITS);
  __type(key, __u32);
  __type(value, struct cache_set);
} cache SEC(".maps");

// The verifier allows no arithmetic on a pointer, but the distance between two is a plain number, and as unique.
PAPC_INLINE __u64 address_of(const void* pointer) {
  __u64 distance = (__u64)pointer;
  asm volatile("%0 -= %1" : "+r"(distance) : "r"(&rename_count_address));
  return distance;
}

PAPC_INLINE __u32 bucket_of(__u64 address, unsigned bits) { return address * 0x9e3779b97f4a7c15ULL >> (64 - bits); }

PAPC_INLINE struct cache_set* cache_set_of(__u64 dentry) {
  const __u32 index = bucket_of(dentry, CACHE_SET_BITS);
  return bpf_map_lookup_elem(&cache, &index);
}

// A polynomial at a point that the compartment does not know, and so cannot arrange to collide on.
PAPC_INLINE __u64 fold(__u64 secret, __u64 hash, __u64 value) { return hash * secret + value; }

PAPC_INLINE __u64 check_of(__u64 secret, __u64 tag, __u64 label, __u64 node_and_lengths, __u64 flags) {
  return fold(secret, fold(secret, fold(secret, tag, label), node_and_lengths), flags) * 2 + 1;  // 0 is an empty entry
}

PAPC_INLINE struct scratch* take_scratch(void) {
  for (__u32 i = 0; i < SCRATCH_PER_CPU; ++i) {
    const __u32 index = i;
    struct scratch* scratch = bpf_map_lookup_elem(&scratches, &index);
    if (scratch && __sync_val_compare_and_swap(&scratch->busy, 0, 1) == 0) return scratch;
  }
  return nullptr;
}

PAPC_INLINE void return_scratch(struct scratch* scratch) { READ_ONCE(scratch->busy) = 0; }

PAPC_INLINE __u32 name_length(const struct dentry* dentry) { return dentry->d_name.len; }

struct climb {
  struct scratch* scratch;
  struct dentry* dentry;
  int at_top;
};

static long climb_one(__u32 level, struct climb* climb) {
  struct dentry* dentry = climb->dentry;
  struct dentry* parent = dentry->d_parent;
  climb->at_top = parent == dentry;
  struct scratch* scratch = climb->scratch;
  const __u64 length = name_length(dentry);
  __u64 start = scratch->start - length - 1;
  barrier_var(start);
  if (climb->at_top || length > 255 || start >= LOCATION_MAX) return 1;
  scratch->path[start] = '/';
  if (bpf_probe_read_kernel(&scratch->path[start + 1], length, dentry->d_name.name) != 0) return 1;
  scratch->lengths[level % sizeof scratch->lengths] = length;
  scratch->start = start;
  scratch->depth = level + 1;
  climb->dentry = parent;
  return 0;
}

// Writes the dentry's path into the scratch.
PAPC_INLINE void spell(struct climb* climb, struct scratch* scratch, struct dentry* dentry) {
  *climb = (struct climb){scratch, dentry, 0};
  scratch->start = LOCATION_MAX;
  scratch->depth = 0;
  bpf_loop(sizeof scratch->lengths, climb_one, climb, 0);
}

PAPC_INLINE void enter(struct position* position, const struct papc_node* node) {
  *position = (struct position){node->place.label, node->place.flags, node->id, node->child_lengths};
}

PAPC_INLINE void leave_tree(struct position* position) {
  position->flags &= PAPC_INHERITED_FLAGS;
  position->child_lengths = 0;
}

// Moves down by one name. Returns that name's node, if it has one.
PAPC_INLINE const struct papc_node* step(struct position* position, struct scratch* scratch, const void* name,
                                         __u64 length) {
  const struct papc_node* node = nullptr;
  if (position->child_lengths & papc_length_bit(length)) {
    __builtin_memset(&scratch->key, 0, sizeof scratch->key);
    scratch->key.parent = position->node;
    bpf_probe_read_kernel(scratch->key.name, length & 255, name);
    node = bpf_map_lookup_elem(&children, &scratch->key);
  }
  node ? enter(position, node) : leave_tree(position);
  return node;
}

struct descent {
  struct scratch* scratch;
  struct position* position;
};

static long descend_one(__u32 level, struct descent* descent) {
  struct scratch* scratch = descent->scratch;
  const __u32 length = scratch->lengths[(scratch->depth - 1 - level) % sizeof scratch->lengths];
  const char* name = &scratch->path[scratch->start % LOCATION_MAX + 1];
  scratch->start += length + 1;
  return step(descent->position, scratch, name, length) == nullptr;
}

// The slow way: up to the root for the names, and down the tree with them.
static __noinline int walk(__u32 table, struct dentry* dentry, struct position* position) {
  struct super_block* filesystem = dentry->d_sb;
  const struct papc_inode_key key = {table, filesystem->s_dev, 0};
  const struct papc_node* root = bpf_map_lookup_elem(&inodes, &key);
  if (!root) {
    // Pipes, memory files and the compartment's own /proc.
    *position = (struct position){.flags = PAPC_PRIVATE};
    return (filesystem->s_flags & SB_KERNMOUNT) || filesystem->s_magic == PROC_SUPER_MAGIC;
  }
  enter(position, root);
  if (!position->child_lengths) {
    if (dentry != filesystem->s_root) leave_tree(position);
    return 1;
  }
  struct scratch* scratch = take_scratch();
  if (!scratch) return 0;
  struct climb climb;
  spell(&climb, scratch, dentry);
  const int connected = climb.at_top && climb.dentry == filesystem->s_root;
  struct descent descent = {scratch, position};
  if (connected) bpf_loop(scratch->depth, descend_one, &descent, 0);
  return_scratch(scratch);
  return connected;
}

PAPC_INLINE int find_directory(const struct papc_compartment* self, __u32 table, struct dentry* directory,
                               struct position* position) {
  const __u64 address = address_of(directory);
  __u32 renames = 1;  // odd while a rename is under way
  if (bpf_probe_read_kernel(&renames, sizeof renames, (void*)rename_count_address) != 0) renames = 1;
  struct cache_set* set = cache_set_of(address);
  if (!set) return 0;
  struct cache_entry* entry = &set->ways[table % CACHE_WAYS];
  const __u64 secret = self->secret;
  const __u64 tag = fold(secret, address, (__u64)table << 32 | renames);
  const __u64 label = READ_ONCE(entry->label);
  const __u64 both = READ_ONCE(entry->node_and_lengths);
  const __u64 flags = READ_ONCE(entry->flags);
  if (READ_ONCE(entry->check) == check_of(secret, tag, label, both, flags)) {
    *position = (struct position){label, flags, both >> 32, both};
    return 1;
  }
  if (!walk(table, directory, position)) return 0;
  if (renames % 2 == 0) {
    const __u64 found = (__u64)position->node << 32 | position->child_lengths;
    *entry = (struct cache_entry){check_of(secret, tag, position->label, found, position->flags), position->label,
                                  found, position->flags};
  }
  return 1;
}

static __noinline int step_to(struct position* position, struct dentry* dentry, struct papc_peer* peer) {
  struct scratch* scratch = take_scratch();
  if (!scratch) return 0;
  const struct papc_node* node = step(position, scratch, dentry->d_name.name, name_length(dentry));
  if (node && peer) *peer = node->peer;
  return_scratch(scratch);
  return 1;
}

// False if the place cannot be told. If the dentry is a listed Unix socket, this sets `peer` too.
PAPC_INLINE int find_place(const struct papc_compartment* self, struct dentry* dentry, struct papc_place* place,
                           struct papc_peer* peer) {
  const __u32 table = READ_ONCE(self->table);
  struct dentry* parent = dentry->d_parent;
  struct position position;
  if (!(parent == dentry ? walk(table, dentry, &position) : find_directory(self, table, parent, &position))) return 0;
  if (parent != dentry) {
    if (!(position.child_lengths & papc_length_bit(name_length(dentry)))) {
      leave_tree(&position);
    } else if (!step_to(&position, dentry, peer)) {
      return 0;
    }
  }
  *place = (struct papc_place){position.label, position.flags};

  if (self->has_linked_files) {
    const struct inode* inode = dentry->d_inode;
    const struct papc_inode_key key = {table, dentry->d_sb->s_dev, inode ? inode->i_ino : 0};
    const struct papc_node* linked = key.inode ? bpf_map_lookup_elem(&inodes, &key) : nullptr;
    if (linked) *place = papc_with_links(*place, linked->place.label);
  }
  // The supervisor empties a table only after the one that replaced it has been replaced in turn.
  return READ_ONCE(self->table) == table || READ_ONCE(self->previous_table) == table;
}
