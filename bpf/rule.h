// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The flow rule. This one header is compiled into the BPF programs and into the C++.
#pragma once

#include <linux/errno.h>
#include <linux/types.h>

#define PAPC_INLINE static inline __attribute__((always_inline))

#define PAPC_ANY_LABEL (~0ULL)

enum papc_verdict {
  PAPC_ALLOW,
  PAPC_ABOVE_CEILING,  // the compartment may not reach the object's label
  PAPC_WRITE_DOWN,     // the object is lower than the compartment
  PAPC_HELD,           // a raise, while a lower file is open for writing
  PAPC_READ_ONLY,
  PAPC_UNLISTED,
  PAPC_HIDDEN,        // the policy, or papc's state
  PAPC_CROSS_LABEL,   // a rename or link between different labels
  PAPC_ANCHORED,      // it would move, remove or redirect a place
  PAPC_LINKED,        // a change to a file that also has a name under another label
  PAPC_SPECIAL_FILE,  // a FIFO, socket or device outside the private directories and the unlabelled writable places
  PAPC_UNPLACED,      // the engine cannot tell where the object is
  PAPC_NO_ROOM,       // too many files open for writing
  PAPC_HOST_SERVICE,  // an unlisted address of this host, or an unlisted Unix socket
  PAPC_PEER_ADDRESS,  // a listener at a peer's address
  PAPC_PUBLIC_NAME,   // a labelled compartment names a Unix socket
  PAPC_NARROWED,      // the conversation's lease has lost this kind of place or peer
  PAPC_UNREAD,        // data from a peer that the compartment has not been raised to
};

enum papc_op {
  PAPC_OP_READ,
  PAPC_OP_LIST,
  PAPC_OP_READLINK,
  PAPC_OP_WATCH,
  PAPC_OP_WRITE,  // this and all down to PAPC_OP_LINK are changes
  PAPC_OP_ATTRIBUTES,
  PAPC_OP_CREATE,
  PAPC_OP_MKDIR,
  PAPC_OP_REMOVE,
  PAPC_OP_RENAME,
  PAPC_OP_LINK,
  PAPC_OP_CONNECT,
  PAPC_OP_LISTEN,
  PAPC_OP_SEND,
  PAPC_OP_RECEIVE,
};

// Flags that places and peers have in common.
enum papc_trait {
  PAPC_SHARED = 1 << 12,
  PAPC_EXTERNAL = 1 << 13,
  PAPC_SCREENED = 1 << 14,
};
#define PAPC_TRAITS (PAPC_SHARED | PAPC_EXTERNAL | PAPC_SCREENED)

enum papc_place_flag {
  PAPC_LISTED = 1,
  PAPC_WRITABLE = 2,
  PAPC_PUBLIC_NAMES = 4,
  PAPC_IS_HIDDEN = 8,
  PAPC_IS_ROOT = 16,      // the object is the place itself
  PAPC_IS_ANCESTOR = 32,  // another place lies below the object
  PAPC_IS_LINKED = 64,
  PAPC_IS_SPECIAL = 128,
  PAPC_QUIET = 256,    // a server's cache, where only refusals are reported
  PAPC_PRIVATE = 512,  // the compartment's own, where the rule is not asked
  PAPC_AUDIT_READS = 1024,
};
#define PAPC_INHERITED_FLAGS                                                                                         \
  (PAPC_LISTED | PAPC_WRITABLE | PAPC_PUBLIC_NAMES | PAPC_IS_HIDDEN | PAPC_QUIET | PAPC_PRIVATE | PAPC_AUDIT_READS | \
   PAPC_TRAITS)

// What the policy says of one file.
struct papc_place {
  __u64 label;
  __u32 flags;
};

enum papc_peer_flag {
  PAPC_PEER_LISTED = 1,
  PAPC_PEER_HOST = 2,  // not a peer: an address of this host
};

struct papc_peer {
  __u64 label;
  __u64 accepts;
  __u32 flags;
  __u32 prefix;
};

// What a compartment holds at one moment.
struct papc_rights {
  __u64 label;
  __u64 ceiling;
  __u32 denied;  // traits
};

PAPC_INLINE int papc_within(__u64 label, __u64 other) { return (label & ~other) == 0; }

// Programs that meet EXDEV copy instead, and the copy is judged as a read and a write.
PAPC_INLINE int papc_errno(enum papc_verdict verdict) { return verdict == PAPC_CROSS_LABEL ? EXDEV : EACCES; }

PAPC_INLINE int papc_is_change(enum papc_op op) { return op >= PAPC_OP_WRITE && op <= PAPC_OP_LINK; }

// A file that has other names, under `labels`, is in all of their places at once.
PAPC_INLINE struct papc_place papc_with_links(struct papc_place place, __u64 labels) {
  place.label |= labels;
  place.flags |= PAPC_IS_LINKED | PAPC_LISTED;
  return place;
}

// What an allowed operation adds to the compartment's label.
PAPC_INLINE __u64 papc_raises_by(enum papc_op op, struct papc_place place) {
  const int names_only = op == PAPC_OP_LIST || op == PAPC_OP_WATCH;
  return names_only && (place.flags & PAPC_PUBLIC_NAMES) ? 0 : place.label;
}

// Decides everything about a file operation except the held-file check, which an engine makes as it raises.
PAPC_INLINE enum papc_verdict papc_check_file(struct papc_rights own, enum papc_op op, struct papc_place place) {
  if (place.flags & PAPC_IS_HIDDEN) return PAPC_HIDDEN;
  if (!papc_within(papc_raises_by(op, place), own.ceiling)) return PAPC_ABOVE_CEILING;
  if (place.flags & own.denied) return PAPC_NARROWED;
  if ((place.flags & PAPC_IS_SPECIAL) && (place.label != 0 || !(place.flags & PAPC_WRITABLE))) return PAPC_SPECIAL_FILE;
  if (!papc_is_change(op)) return PAPC_ALLOW;
  if (place.flags & PAPC_IS_LINKED) return PAPC_LINKED;
  if (!(place.flags & PAPC_LISTED)) return PAPC_UNLISTED;
  if (!papc_within(own.label, place.label)) return PAPC_WRITE_DOWN;
  if (!(place.flags & PAPC_WRITABLE)) return PAPC_READ_ONLY;
  if (op < PAPC_OP_CREATE) return PAPC_ALLOW;
  // A place's own name is in its parent. The way to a place may gain plain directories and nothing else.
  if (place.flags & PAPC_IS_ROOT) return PAPC_ANCHORED;
  return (place.flags & PAPC_IS_ANCESTOR) && op != PAPC_OP_MKDIR ? PAPC_ANCHORED : PAPC_ALLOW;
}

// The highest label that a compartment may reach after an allowed operation. No engine checks each write to a FIFO or a
// Unix socket, so one that has created either, or opened it for writing, must stay unlabelled.
PAPC_INLINE __u64 papc_get_cap(enum papc_op op, struct papc_place place) {
  return (place.flags & PAPC_IS_SPECIAL) && papc_is_change(op) ? 0 : PAPC_ANY_LABEL;
}

// Whether a daemon that only observes still refuses what the rule does not allow. papc's own files stay closed, and so
// does the way to a place, since moving that could bring one of them out.
PAPC_INLINE int papc_always_refused(enum papc_op op, struct papc_place place) {
  if (place.flags & PAPC_IS_HIDDEN) return 1;
  if ((place.flags & (PAPC_QUIET | PAPC_WRITABLE)) == PAPC_QUIET) return 1;
  return (place.flags & PAPC_IS_ANCESTOR) && op >= PAPC_OP_CREATE && op <= PAPC_OP_LINK && op != PAPC_OP_MKDIR;
}

// Whether allowed operations in `place` can be reported. Reading what the policy does not list is no flow.
PAPC_INLINE int papc_is_reported(struct papc_place place) {
  return (place.flags & (PAPC_LISTED | PAPC_QUIET)) == PAPC_LISTED;
}

// Whether an allowed operation goes in the audit. Another read is reported within papc_compartment::read_report_budget.
PAPC_INLINE int papc_is_audited(enum papc_op op, struct papc_place place) {
  return papc_is_reported(place) &&
         (papc_is_change(op) || place.label != 0 || (place.flags & (PAPC_TRAITS | PAPC_AUDIT_READS)));
}

// A rename or a link.
PAPC_INLINE enum papc_verdict papc_check_move(struct papc_rights own, enum papc_op op, struct papc_place from,
                                              struct papc_place to) {
  if (from.label != to.label) return PAPC_CROSS_LABEL;
  const enum papc_verdict verdict = papc_check_file(own, op, from);
  return verdict != PAPC_ALLOW ? verdict : papc_check_file(own, op, to);
}

PAPC_INLINE enum papc_verdict papc_check_send(struct papc_rights own, const struct papc_peer* peer) {
  if (peer->flags & PAPC_PEER_HOST) return PAPC_HOST_SERVICE;
  if (peer->flags & own.denied) return PAPC_NARROWED;
  return papc_within(own.label, peer->label | peer->accepts) ? PAPC_ALLOW : PAPC_WRITE_DOWN;
}

PAPC_INLINE enum papc_verdict papc_check_receive(struct papc_rights own, const struct papc_peer* peer) {
  if (peer->flags & PAPC_PEER_HOST) return PAPC_HOST_SERVICE;
  if (peer->flags & own.denied) return PAPC_NARROWED;
  return papc_within(peer->label, own.label) ? PAPC_ALLOW : PAPC_UNREAD;
}

// All of the host can read the names of Unix sockets, in /proc/net/unix. So even a private one is a write to the
// lowest.
PAPC_INLINE enum papc_verdict papc_check_unix_name(struct papc_rights own) {
  return own.label == 0 ? PAPC_ALLOW : PAPC_PUBLIC_NAME;
}

// An allowed connection raises by the peer's label.
PAPC_INLINE enum papc_verdict papc_check_connect(struct papc_rights own, const struct papc_peer* peer) {
  return papc_within(peer->label, own.ceiling) ? papc_check_send(own, peer) : PAPC_ABOVE_CEILING;
}

// Of the best match on the exact port and the best on any port (either may be null), the longer prefix wins.
PAPC_INLINE struct papc_peer papc_choose_peer(const struct papc_peer* on_port, const struct papc_peer* on_any_port) {
  const struct papc_peer unlisted = {0, 0, PAPC_EXTERNAL, 0};
  if (on_port && (!on_any_port || on_port->prefix >= on_any_port->prefix)) return *on_port;
  return on_any_port ? *on_any_port : unlisted;
}
