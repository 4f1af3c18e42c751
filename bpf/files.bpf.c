// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The lsm engine: finds each file's place, decides, raises and reports, inside the kernel. The hooks see every process
// on the host, so each starts by leaving if the process is in no compartment of this daemon's.
#include <linux/stat.h>

#include "hooks.bpf.h"
#include "places.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#define HELD_SET_BITS 13
#define HELD_WAYS 8
#define SEEN_BITS 16

// The files that compartments have open for writing, by address. An entry lasts until the kernel frees the file, which
// covers copies of its descriptor, descriptors in flight, and mappings that outlive them all.
struct held_set {
  __u64 files[HELD_WAYS];
  __u64 compartments[HELD_WAYS];
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1 << HELD_SET_BITS);
  __type(key, __u32);
  __type(value, struct held_set);
} held SEC(".maps");

// Fingerprints of the opens already reported.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1 << SEEN_BITS);
  __type(key, __u32);
  __type(value, __u64);
} seen SEC(".maps");

// Set by the two hooks that refuse nothing, so that the start-up probe can tell that the kernel runs them.
int has_run_file_free = 0;
int has_run_d_instantiate = 0;

struct decision {
  struct papc_place place;
  __u64 label;  // the compartment's, before
  __u64 source_label;
  enum papc_op op;
  enum papc_verdict verdict;
  int may_pass;  // set only while observing: a refusal is reported, and not carried out
  int is_unaudited;
};

PAPC_INLINE struct papc_compartment* compartment_running(const struct task_struct* task) {
  return compartment_of(task->cgroups->dfl_cgrp->kn->id);
}

// An overlay repeats each operation on its layers, with its mounter's credentials. The first one has been judged.
PAPC_INLINE int is_stacked(const struct task_struct* task) { return task->cred != task->real_cred; }

PAPC_INLINE struct papc_compartment* acting_compartment(void) {
  const struct task_struct* task = bpf_get_current_task_btf();
  struct papc_compartment* self = compartment_running(task);
  return self && !is_stacked(task) ? self : nullptr;
}

PAPC_INLINE struct held_set* held_set_of(__u64 file) {
  const __u32 index = bucket_of(file, HELD_SET_BITS);
  return bpf_map_lookup_elem(&held, &index);
}

// Counts `file` as held, and raises by `by`, if the compartment is within `limit`.
static __noinline enum papc_verdict hold(struct papc_compartment* self, __u64 file, __u64 by, __u64 limit) {
  struct held_set* set = held_set_of(file);
  if (!set) return PAPC_NO_ROOM;
  for (int way = 0; way < HELD_WAYS; ++way) {
    if (__sync_val_compare_and_swap(&set->files[way], 0, file) != 0) continue;
    const enum papc_verdict verdict = raise_label(self, by, limit, PAPC_ANY_LABEL, 1);
    set->compartments[way] = self->id;
    if (verdict != PAPC_ALLOW) READ_ONCE(set->files[way]) = 0;
    return verdict;
  }
  return PAPC_NO_ROOM;
}

static __noinline enum papc_verdict raise_by(struct papc_compartment* self, __u64 by) {
  return raise_label(self, by, PAPC_ANY_LABEL, PAPC_ANY_LABEL, 0);
}

static __noinline enum papc_verdict cap_at_unlabelled(struct papc_compartment* self) {
  return raise_label(self, 0, 0, 0, 0);
}

// Copies the path of `dentry` to `offset` in `scratch->object`, and returns its size.
PAPC_INLINE __u64 copy_location(struct scratch* scratch, struct dentry* dentry, __u64 offset) {
  struct climb climb;
  spell(&climb, scratch, dentry);
  __u64 size = LOCATION_MAX - scratch->start;
  if (size > PAPC_PATH_MAX) size = PAPC_PATH_MAX;
  bpf_probe_read_kernel(scratch->object + offset, size, &scratch->path[scratch->start % LOCATION_MAX]);
  return size;
}

// `dentry` is null for an abstract Unix socket, or a socket that was passed in. `source` is the existing name of a
// rename or link, or null.
static __noinline int report(struct papc_compartment* self, struct dentry* dentry, struct dentry* source,
                             const struct decision* decision) {
  struct scratch* scratch = take_scratch();
  const __u64 by = papc_raises_by(decision->op, decision->place);
  const int passes = observing && decision->may_pass && decision->verdict != PAPC_ALLOW;
  if (!scratch) {
    if (passes) __sync_fetch_and_or(&self->label, by);
    __sync_fetch_and_add(&self->lost_flows, 1);
    return 0;
  }
  scratch->flow = (struct papc_flow){.compartment = self->id,
                                     .label = decision->label,
                                     .object_label = by,
                                     .op = decision->op,
                                     .verdict = decision->verdict,
                                     .raised = decision->verdict == PAPC_ALLOW && !papc_within(by, decision->label),
                                     .is_unaudited = decision->is_unaudited,
                                     .traits = decision->place.flags & PAPC_TRAITS};
  if (passes) let_through(self, &scratch->flow, by);
  name_process(&scratch->flow);
  __u64 size = 0;
  if (dentry) {
    size = copy_location(scratch, dentry, 0);
    scratch->flow.kind = PAPC_OBJECT_LOCATION;
    scratch->flow.device = dentry->d_sb->s_dev;
  }
  scratch->flow.size = size;
  const __u64 source_size = source ? copy_location(scratch, source, size) : 0;
  scratch->flow.source_label = decision->source_label;
  scratch->flow.source_size = source_size;
  emit(self, &scratch->flow, sizeof scratch->flow + size + source_size);
  return_scratch(scratch);
  return 0;
}

// Whether this open is the first of its kind since the last call began or ended, or the table of places was replaced.
PAPC_INLINE int is_news(const struct papc_compartment* self, const struct dentry* dentry, enum papc_op op) {
  const __u32 epoch = get_call_count(self) + READ_ONCE(self->table);  // both only increase
  const __u64 print =
      fold(self->secret, address_of(dentry), (__u64)dentry->d_name.hash << 32 | (epoch << 4 | op)) * self->secret;
  const __u32 index = print >> (64 - SEEN_BITS);
  __u64* last = bpf_map_lookup_elem(&seen, &index);
  if (!last || *last == print) return !last;
  *last = print;
  return 1;
}

// The verifier must be able to see that a hook returns 0 or an errno.
PAPC_INLINE int result_of(enum papc_verdict verdict) {
  if (verdict == PAPC_ALLOW) return 0;
  long error = -papc_errno(verdict);
  barrier_var(error);
  return error == -EXDEV ? -EXDEV : -EACCES;
}

PAPC_INLINE int outcome_of(const struct decision* decision) {
  return observing && decision->may_pass ? 0 : result_of(decision->verdict);
}

// Whether to report an allowed operation that raises nothing.
PAPC_INLINE int should_report(struct papc_compartment* self, const struct dentry* dentry, struct decision* decision) {
  if (!papc_is_reported(decision->place)) return 0;
  if (decision->op > PAPC_OP_WRITE) return 1;
  const int is_audited = papc_is_audited(decision->op, decision->place);
  const __u32 budget = READ_ONCE(self->read_report_budget);
  if (!is_audited && budget == 0) {
    if (!self->has_unreported_reads) self->has_unreported_reads = 1;
    return 0;
  }
  if (!is_news(self, dentry, decision->op)) return 0;
  if (!is_audited) self->read_report_budget = budget - 1;
  decision->is_unaudited = !is_audited;
  return 1;
}

// Raises if the operation is allowed so far, and reports it. `file` is set if it is being opened for writing.
PAPC_INLINE int conclude(struct papc_compartment* self, struct dentry* dentry, struct dentry* source,
                         struct decision* decision, __u64 file, int quiet) {
  const __u64 by = papc_raises_by(decision->op, decision->place);
  const int raises = !papc_within(by, decision->label);
  if (decision->verdict == PAPC_ALLOW && papc_get_cap(decision->op, decision->place) == 0) {
    decision->verdict = cap_at_unlabelled(self);
  } else if (decision->verdict == PAPC_ALLOW && (file || raises)) {
    decision->verdict = file ? hold(self, file, by, by) : raise_by(self, by);
  }
  if (decision->verdict != PAPC_ALLOW || raises || (!quiet && should_report(self, dentry, decision)))
    report(self, dentry, source, decision);
  return outcome_of(decision);
}

PAPC_INLINE int is_special(unsigned mode) { return !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode); }

PAPC_INLINE int is_at_held_limit(const struct papc_compartment* self) {
  const struct papc_lock* count = lock_of(self->id);
  return count && READ_ONCE(count->held) >= PAPC_MAX_HELD;
}

PAPC_INLINE int guard(struct papc_compartment* self, struct dentry* dentry, enum papc_op op, int special, __u64 file,
                      int quiet) {
  struct decision decision = {.label = READ_ONCE(self->label), .op = op, .verdict = PAPC_UNPLACED};
  if (find_place(self, dentry, &decision.place, nullptr)) {
    if (decision.place.flags & PAPC_PRIVATE) return 0;
    if (special) decision.place.flags |= PAPC_IS_SPECIAL;
    decision.verdict = papc_check_file(papc_rights_of(self), op, decision.place);
    // Otherwise file_open would refuse the open after the file has been created.
    if (op == PAPC_OP_CREATE && decision.verdict == PAPC_ALLOW && is_at_held_limit(self))
      decision.verdict = PAPC_NO_ROOM;
    if (observing) decision.may_pass = !papc_always_refused(op, decision.place);
  }
  return conclude(self, dentry, nullptr, &decision, file, quiet);
}

PAPC_INLINE int guard_name(struct dentry* dentry, enum papc_op op, int special) {
  struct papc_compartment* self = acting_compartment();
  return self ? guard(self, dentry, op, special, 0, 0) : 0;
}

PAPC_INLINE int guard_file(struct papc_compartment* self, struct file* file, __u64 to_hold) {
  const unsigned mode = file->f_inode->i_mode;
  const enum papc_op op = file->f_flags & (O_ACCMODE | O_TRUNC) ? PAPC_OP_WRITE
                          : S_ISDIR(mode)                       ? PAPC_OP_LIST
                                                                : PAPC_OP_READ;
  // A new file has been reported as created.
  const int quiet = (file->f_mode & FMODE_CREATED) != 0;
  return guard(self, file->f_path.dentry, op, is_special(mode), to_hold, quiet);
}

PAPC_INLINE int guard_move(struct dentry* from, struct dentry* to, enum papc_op op) {
  struct papc_compartment* self = acting_compartment();
  if (!self) return 0;
  struct decision decision = {.label = READ_ONCE(self->label), .op = op, .verdict = PAPC_UNPLACED};
  struct papc_place source;
  struct dentry* reported_source = nullptr;
  if (find_place(self, from, &source, nullptr) && find_place(self, to, &decision.place, nullptr)) {
    if (source.flags & decision.place.flags & PAPC_PRIVATE) return 0;
    decision.verdict = papc_check_move(papc_rights_of(self), op, source, decision.place);
    decision.source_label = source.label;
    reported_source = from;
    if (observing) {
      decision.may_pass = !papc_always_refused(op, source) && !papc_always_refused(op, decision.place);
    }
  }
  return conclude(self, to, reported_source, &decision, 0, 0);
}

PAPC_INLINE int refuse_socket(struct papc_compartment* self, enum papc_op op, enum papc_verdict verdict) {
  const struct decision decision = {
      .label = READ_ONCE(self->label), .op = op, .verdict = verdict, .may_pass = observing};
  report(self, nullptr, nullptr, &decision);
  return observing ? 0 : -EACCES;
}

LSM_HOOK(file_open, "file") {
  const struct task_struct* task = bpf_get_current_task_btf();
  struct papc_compartment* self = compartment_running(task);
  if (!self) return 0;
  struct file* file = HOOK_ARGUMENT(file_open, 0);
  const __u64 to_hold = file->f_mode & FMODE_WRITE ? address_of(file) : 0;
  // A mapping of an overlay's file keeps only the layer's file open, so that one is counted too.
  if (is_stacked(task)) return to_hold ? result_of(hold(self, to_hold, 0, PAPC_ANY_LABEL)) : 0;
  return guard_file(self, file, to_hold);
}

LSM_HOOK(file_receive, "file") {
  struct papc_compartment* self = compartment_running(bpf_get_current_task_btf());
  if (!self) return 0;
  struct file* file = HOOK_ARGUMENT(file_receive, 0);
  // A socket made elsewhere is outside the network programs' cgroup.
  if (S_ISSOCK(file->f_inode->i_mode) && !(file->f_mode & FMODE_PATH)) {
    const struct socket* socket = BPF_CORE_READ(file, private_data);
    return BPF_CORE_READ(socket, sk, sk_cgrp_data.cgroup, kn, id) == self->id
               ? 0
               : refuse_socket(self, PAPC_OP_RECEIVE, PAPC_HOST_SERVICE);
  }
  const __u64 address = address_of(file);
  const struct held_set* set = held_set_of(address);
  __u64 counted = 0;
  for (int way = 0; set && way < HELD_WAYS; ++way)
    counted |= set->files[way] == address && set->compartments[way] == self->id;
  return counted ? 0 : guard_file(self, file, file->f_mode & FMODE_WRITE ? address : 0);
}

LSM_HOOK(file_free_security, "file") {
  const struct file* file = HOOK_ARGUMENT(file_free_security, 0);
  if (!(file->f_mode & FMODE_WRITE)) return 0;
  if (!has_run_file_free) has_run_file_free = 1;
  const __u64 address = address_of(file);
  struct held_set* set = held_set_of(address);
  for (int way = 0; set && way < HELD_WAYS; ++way) {
    if (set->files[way] != address) continue;
    const __u64 holder = READ_ONCE(set->compartments[way]);
    __sync_lock_test_and_set(&set->files[way], 0);
    struct papc_lock* count = lock_of(holder);
    if (count && compartment_of(holder)) __sync_fetch_and_add(&count->held, -1);
  }
  return 0;
}

// A freed dentry's address is used again, for another directory.
LSM_HOOK(d_instantiate, "dentry", "inode") {
  const struct inode* inode = HOOK_ARGUMENT(d_instantiate, 1);
  if (!inode || !S_ISDIR(inode->i_mode)) return 0;
  if (!has_run_d_instantiate) has_run_d_instantiate = 1;
  struct cache_set* set = cache_set_of(address_of(HOOK_ARGUMENT(d_instantiate, 0)));
  for (int way = 0; set && way < CACHE_WAYS; ++way) set->ways[way].check = 0;
  return 0;
}

// Defines the program for a `hook` whose dentry argument is checked as the operation `op`.
#define DENTRY_HOOK(hook, op, special) \
  LSM_HOOK(hook, "dentry") { return guard_name(HOOK_ARGUMENT(hook, 0), op, special); }

DENTRY_HOOK(inode_create, PAPC_OP_CREATE, 0)
DENTRY_HOOK(inode_symlink, PAPC_OP_CREATE, 0)
DENTRY_HOOK(inode_mknod, PAPC_OP_CREATE, 1)
DENTRY_HOOK(inode_mkdir, PAPC_OP_MKDIR, 0)
DENTRY_HOOK(inode_unlink, PAPC_OP_REMOVE, 0)
DENTRY_HOOK(inode_rmdir, PAPC_OP_REMOVE, 0)
DENTRY_HOOK(inode_readlink, PAPC_OP_READLINK, 0)
DENTRY_HOOK(inode_setxattr, PAPC_OP_ATTRIBUTES, 0)
DENTRY_HOOK(inode_removexattr, PAPC_OP_ATTRIBUTES, 0)
// Linux 6.1 lacks these two hooks, and passes ACLs to the two above.
DENTRY_HOOK(inode_set_acl, PAPC_OP_ATTRIBUTES, 0)
DENTRY_HOOK(inode_remove_acl, PAPC_OP_ATTRIBUTES, 0)

LSM_HOOK(inode_link, "dentry", "dentry") {
  return guard_move(HOOK_ARGUMENT(inode_link, 0), HOOK_ARGUMENT(inode_link, 1), PAPC_OP_LINK);
}

LSM_HOOK(inode_rename, "dentry", "dentry") {
  return guard_move(HOOK_ARGUMENT(inode_rename, 0), HOOK_ARGUMENT(inode_rename, 1), PAPC_OP_RENAME);
}

LSM_HOOK(inode_setattr, "dentry", "iattr") {
  const struct iattr* change = HOOK_ARGUMENT(inode_setattr, 1);
  return guard_name(HOOK_ARGUMENT(inode_setattr, 0), change->ia_valid & ATTR_SIZE ? PAPC_OP_WRITE : PAPC_OP_ATTRIBUTES,
                    0);
}

LSM_HOOK(path_notify, "path") {
  const struct path* path = HOOK_ARGUMENT(path_notify, 0);
  return guard_name(path->dentry, PAPC_OP_WATCH, 0);
}

// Init calls fstatfs to have a read of a file checked without opening it, since statfs needs no file permission.
// Init is the only process in a compartment whose parent is outside it.
LSM_HOOK(sb_statfs, "dentry") {
  const struct task_struct* task = bpf_get_current_task_btf();
  struct papc_compartment* self = compartment_running(task);
  if (!self || compartment_running(task->real_parent) == self) return 0;
  struct dentry* dentry = HOOK_ARGUMENT(sb_statfs, 0);
  const struct inode* inode = dentry->d_inode;
  const int is_directory = inode && S_ISDIR(inode->i_mode);
  const int result = guard(self, dentry, is_directory ? PAPC_OP_LIST : PAPC_OP_READ, 0, 0, is_directory);
  return result == 0 ? -PAPC_READ_ALLOWED_ERRNO : -EACCES;
}

// A Unix socket has no check on each packet, so connecting caps the ceiling at what the peer may be sent.
LSM_HOOK(unix_stream_connect, "sock", "sock") {
  struct papc_compartment* self = acting_compartment();
  if (!self) return 0;
  struct sock* other = HOOK_ARGUMENT(unix_stream_connect, 1);
  const struct unix_sock* listener = bpf_skc_to_unix_sock(other);
  struct dentry* dentry = listener ? listener->path.dentry : nullptr;
  if (!dentry) return refuse_socket(self, PAPC_OP_CONNECT, PAPC_HOST_SERVICE);
  if (BPF_CORE_READ(other, sk_cgrp_data.cgroup, kn, id) == self->id) return 0;
  struct papc_peer peer = {.flags = PAPC_PEER_HOST};
  struct decision decision = {.label = READ_ONCE(self->label), .op = PAPC_OP_CONNECT, .verdict = PAPC_UNPLACED};
  if (find_place(self, dentry, &decision.place, &peer)) {
    if (decision.place.flags & PAPC_PRIVATE) return 0;
    decision.verdict = papc_check_connect(papc_rights_of(self), &peer);
    decision.may_pass = observing;
  }
  const __u64 limit = peer.label | peer.accepts;
  if (decision.verdict == PAPC_ALLOW) decision.verdict = raise_label(self, peer.label, limit, limit, 0);
  decision.place = (struct papc_place){peer.label, peer.flags & PAPC_TRAITS};
  report(self, dentry, nullptr, &decision);
  return outcome_of(&decision);
}

// Abstract names are shared by the whole host. A name that is a path is a file, and comes to inode_mknod too.
LSM_HOOK(socket_bind, "sockaddr", "int") {
  const void* address = HOOK_ARGUMENT(socket_bind, 0);
  const int size = (int)(long)HOOK_ARGUMENT(socket_bind, 1);
  struct papc_compartment* self = acting_compartment();
  struct {
    __u16 family;
    char first;
  } name = {};
  if (!self || bpf_probe_read_kernel(&name, sizeof name, address) != 0 || name.family != AF_UNIX) return 0;
  const int is_path = name.first != 0 && size > (int)sizeof name.family;
  const enum papc_verdict verdict = is_path ? papc_check_unix_name(papc_rights_of(self)) : PAPC_HOST_SERVICE;
  return verdict == PAPC_ALLOW ? 0 : refuse_socket(self, PAPC_OP_LISTEN, verdict);
}

// The supervisor runs this on a papc_raise, so that its raises take the same lock. It is attached to nothing.
SEC("tc")
int raise_for_supervisor(struct __sk_buff* packet) {
  struct papc_raise request;
  if (bpf_skb_load_bytes(packet, 0, &request, sizeof request) != 0) return PAPC_UNPLACED;
  struct papc_compartment* self = compartment_of(request.compartment);
  return self ? (int)raise_by(self, request.by) : PAPC_UNPLACED;
}

// The supervisor runs this once. Returns whether the kernel never skips an LSM program.
SEC("syscall")
int examine_kernel(void* unused) {
  const char name[] = "rename_lock";
  __u64 address = 0;
  bpf_kallsyms_lookup_name(name, sizeof name, 0, &address);
  rename_count_address = address;  // the lock begins with its count
  return bpf_core_type_exists(bpf_trampoline_enter_t);
}
