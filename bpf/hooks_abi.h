// SPDX-License-Identifier: GPL-2.0-only OR MIT
// How each LSM program declares the hook arguments that it reads. Hook signatures differ between kernel versions.
#pragma once

#include <linux/types.h>

#define PAPC_HOOK_ARGUMENT_COUNT 2
#define PAPC_HOOK_MAX_INDEX 5

struct papc_hook {
  char name[24];
  // Type names without "struct" or "*", in parameter order. Unused entries are empty.
  char argument_types[PAPC_HOOK_ARGUMENT_COUNT][12];
  // The parameter index of each of `argument_types`. The loader sets them from the kernel's BTF.
  __u32 argument_indexes[PAPC_HOOK_ARGUMENT_COUNT];
};
