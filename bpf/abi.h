// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The layout of what the BPF programs and the daemon share.
#pragma once

#include <asm/byteorder.h>
#include <linux/bpf.h>

#include "rule.h"

// A compartment's id is its cgroup's, and its slot in each array is the id modulo this.
#define PAPC_SLOTS 4096
#define PAPC_PATH_MAX 4096
#define PAPC_RING_BYTES (1 << 22)

// Memory-mapped, so that reading a label costs no system call. The mediator's mapping is read-only.
struct papc_compartment {
  __u64 id;
  __u64 label;  // rises before the operation that raised it returns
  __u64 cap;    // falls for good, when output goes to a file or a Unix socket is connected
  // The lease.
  __u64 clearance;
  __u64 denied;
  __u64 lost_flows;
  __u64 sent_flows;  // by the supervisor, which reports through a socket
  __u32 connected;   // it has had a TCP connection to the outside
  // The portable engine's init connects on a process's behalf. This is the last such process.
  __u32 connecting_pid;
  char connecting_process[16];
  __u32 reserve_used;
  // The mediator is told of unaudited reads, so that it knows which files a reload or a redaction concerns.
  __u32 read_report_budget;    // how many more are reported
  __u32 has_unreported_reads;  // in a listed place
  __u32 has_delegation;        // its init reports flows, which sent_flows does not count
  // For the lsm engine.
  __u64 secret;  // keys its caches
  __u32 table;
  __u32 previous_table;
  __u32 has_linked_files;
  __u32 padding[2];
};

#define READ_ONCE(value) (*(volatile __typeof__(value)*)&(value))

PAPC_INLINE struct papc_rights papc_rights_of(const struct papc_compartment* self) {
  const struct papc_rights own = {READ_ONCE(self->label), READ_ONCE(self->cap) & READ_ONCE(self->clearance),
                                  (__u32)READ_ONCE(self->denied)};
  return own;
}

// Orders raises against opens for writing. A map that holds a lock cannot be memory-mapped, so this stands apart.
struct papc_lock {
  struct bpf_spin_lock lock;
  __u32 held;  // files open for writing. Each is at the compartment's label, which cannot rise until all are closed
};
#define PAPC_MAX_HELD 4096

// Under the lsm engine, init's fstatfs is a read check. It fails with this errno if the read is allowed.
#define PAPC_READ_ALLOWED_ERRNO ECANCELED

enum papc_peer_role {
  PAPC_ROLE_REMOTE,  // the far end of a socket
  PAPC_ROLE_LISTEN,  // an address that a compartment may listen on
  PAPC_ROLE_TAKEN,   // the port of a peer on this host, at any address
};

// A key of the peer table, which matches by longest prefix. The port is in network order, and 0 is any.
struct papc_peer_key {
  __u32 bits;
  __u16 role;
  __u16 port;
  __u32 address[4];
};
#define PAPC_PEER_KEY_FIXED_BITS 32

// As the kernel reads 0.0.0.0 and :: in a connect.
PAPC_INLINE void papc_unspecified_means_loopback(struct papc_peer_key* key) {
  if (key->address[0] != 0 || key->address[1] != 0 || key->address[3] != 0) return;
  if (key->address[2] == 0) key->address[3] = __constant_htonl(1);
  if (key->address[2] == __constant_htonl(0xffff)) key->address[3] = __constant_htonl(0x7f000001);
}

enum papc_object_kind {
  PAPC_OBJECT_PATH,
  PAPC_OBJECT_LOCATION,  // a path from the root of the filesystem `device`
  PAPC_OBJECT_ADDRESS,   // a papc_peer_key
};

// One operation, as reported. `size` bytes of object follow it, and then `source_size` bytes of source path.
struct papc_flow {
  __u64 compartment;
  __u64 label;  // the compartment's, before the operation
  __u64 object_label;
  __u32 pid;
  __u32 device;
  __u16 size;
  __u8 kind;     // papc_object_kind
  __u8 op;       // papc_op
  __u8 verdict;  // papc_verdict
  __u8 raised : 1;
  __u8 let_through : 1;  // in spite of its verdict, since the daemon only observes
  __u8 is_unaudited : 1;
  __u16 traits;
  char process[16];
  // The existing name of a rename or link, in the same form as the object. The size is 0 if its label is unknown.
  __u64 source_label;
  __u64 source_size;
};

// Whether a report of `size` bytes may go into a buffer that has `used` of its `capacity`. The last quarter is kept for
// refusals and raises, and each compartment has only a share of it, so that one's flood hides no other's.
PAPC_INLINE int papc_may_report(struct papc_compartment* self, const struct papc_flow* flow, __u64 size, __u64 used,
                                __u64 capacity) {
  const __u32 share = 32768;
  if (used <= capacity / 4 * 3) {
    if (self->reserve_used != 0) self->reserve_used = 0;
    return 1;
  }
  if ((flow->verdict == PAPC_ALLOW || self->reserve_used >= share) && !flow->raised) return 0;
  self->reserve_used += size;
  return 1;
}
