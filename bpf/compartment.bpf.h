// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The maps that the network and file programs share: compartments, their locks and the flow ring.
#pragma once

// clang-format off
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
// clang-format on

#include "abi.h"

// Set before the programs load, and frozen then, so the verifier removes the branches that are not taken.
const volatile int observing = 0;

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, PAPC_SLOTS);
  __type(key, __u32);
  __type(value, struct papc_compartment);
} compartments SEC(".maps");

// The mediator counts each compartment's calls here, so that a repeated flow is reported once in each.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, PAPC_SLOTS);
  __type(key, __u32);
  __type(value, __u64);
} call_counters SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, PAPC_SLOTS);
  __type(key, __u32);
  __type(value, struct papc_lock);
} locks SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, PAPC_RING_BYTES);
} flows SEC(".maps");

PAPC_INLINE struct papc_compartment* compartment_of(__u64 cgroup) {
  const __u32 slot = cgroup % PAPC_SLOTS;
  struct papc_compartment* self = bpf_map_lookup_elem(&compartments, &slot);
  return self && self->id == cgroup ? self : nullptr;
}

PAPC_INLINE __u32 get_call_count(const struct papc_compartment* self) {
  const __u32 slot = self->id % PAPC_SLOTS;
  const __u64* count = bpf_map_lookup_elem(&call_counters, &slot);
  return count ? READ_ONCE(*count) : 0;
}

PAPC_INLINE struct papc_lock* lock_of(__u64 cgroup) {
  const __u32 slot = cgroup % PAPC_SLOTS;
  return bpf_map_lookup_elem(&locks, &slot);
}

// If the compartment is within `limit`: raises it by `by`, caps its ceiling at `cap`, and with `hold` counts one more
// file open for writing. All of that happens, or none.
PAPC_INLINE enum papc_verdict raise_label(struct papc_compartment* self, __u64 by, __u64 limit, __u64 cap, int hold) {
  struct papc_lock* guard = lock_of(self->id);
  if (!guard) return PAPC_UNPLACED;
  enum papc_verdict verdict = PAPC_ALLOW;
  bpf_spin_lock(&guard->lock);
  const __u64 label = READ_ONCE(self->label);
  if (!papc_within(by, papc_rights_of(self).ceiling)) {
    verdict = PAPC_ABOVE_CEILING;
  } else if (!papc_within(label, limit)) {
    verdict = PAPC_WRITE_DOWN;
  } else if (!papc_within(by, label) && READ_ONCE(guard->held) != 0) {
    verdict = PAPC_HELD;
  } else if (hold && READ_ONCE(guard->held) >= PAPC_MAX_HELD) {
    verdict = PAPC_NO_ROOM;
  } else {
    __sync_fetch_and_or(&self->label, by);
    self->cap &= cap;
    if (hold) __sync_fetch_and_add(&guard->held, 1);
  }
  bpf_spin_unlock(&guard->lock);
  return verdict;
}

// What is let through against the rule still raises the compartment, since it gets the data.
PAPC_INLINE void let_through(struct papc_compartment* self, struct papc_flow* flow, __u64 by) {
  flow->let_through = 1;
  flow->raised = !papc_within(by, flow->label);
  __sync_fetch_and_or(&self->label, by);
}

// The mediator reads the ring with each message and on a timer, so it is woken only for a raise, whose connections it
// must reset, or when the ring is filling.
PAPC_INLINE void emit(struct papc_compartment* self, struct papc_flow* flow, __u64 size) {
  const __u64 used = bpf_ringbuf_query(&flows, BPF_RB_AVAIL_DATA);
  const __u64 wake = flow->raised || used > PAPC_RING_BYTES / 8 ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
  if (!papc_may_report(self, flow, size, used, PAPC_RING_BYTES) || bpf_ringbuf_output(&flows, flow, size, wake) != 0) {
    __sync_fetch_and_add(&self->lost_flows, 1);
  }
}

PAPC_INLINE void name_process(struct papc_flow* flow) {
  flow->pid = bpf_get_current_pid_tgid() >> 32;
  bpf_get_current_comm(flow->process, sizeof flow->process);
}
