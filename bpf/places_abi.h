// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The lsm engine's table of places: a tree of names for each filesystem, written by the supervisor.
#pragma once

#include "abi.h"

struct papc_node {
  struct papc_place place;
  struct papc_peer peer;  // of a Unix socket at this name
  __u32 id;
  __u32 child_lengths;  // bit n is set if a child's name is n bytes long, modulo 32
};

struct papc_child_key {
  __u32 parent;
  char name[256];  // padded with zeros
};

// With inode 0, a filesystem's root. With any other, a file that has names under different labels.
struct papc_inode_key {
  __u32 table;
  __u32 device;
  __u64 inode;
};

struct papc_raise {
  __u64 compartment;
  __u64 by;
};

PAPC_INLINE __u32 papc_length_bit(__u32 length) { return 1U << (length % 32); }
