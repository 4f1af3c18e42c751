// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Defines LSM programs that find their arguments by type, not by a fixed index.
#pragma once

#include "compartment.bpf.h"
#include "hooks_abi.h"

// The verifier accepts only constant offsets into `context`. `index` is frozen before the load, so one branch remains.
PAPC_INLINE void* load_argument(const void* context, __u32 index) {
  void* argument = nullptr;
#pragma unroll
  for (__u32 candidate = 0; candidate <= PAPC_HOOK_MAX_INDEX; ++candidate) {
    if (index == candidate) asm volatile("%0 = *(u64 *)(%1 + %2)" : "=r"(argument) : "r"(context), "i"(candidate * 8));
  }
  return argument;
}

// Starts the definition of the program for `hook`. The remaining arguments are its papc_hook::argument_types.
#define LSM_HOOK(hook, ...)                                                                      \
  const volatile struct papc_hook hook##_hook SEC(".rodata.hooks") = {#hook, {__VA_ARGS__}, {}}; \
  SEC("lsm/" #hook) int hook(const void* context)

// In the program for `hook`: the argument whose type is entry `index` of its argument_types.
#define HOOK_ARGUMENT(hook, index) load_argument(context, hook##_hook.argument_indexes[index])
