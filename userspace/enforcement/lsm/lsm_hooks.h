// Matches the arguments that the LSM programs read to the running kernel's hook signatures.
#pragma once

#include <set>
#include <span>
#include <string>

#include "hooks_abi.h"

struct btf;

namespace papc {

// Sets `argument_indexes` in each of `hooks` that `kernel_types` declares, and returns the names of those hooks.
// Throws if one of them lacks a parameter of an expected type.
std::set<std::string> resolve_hook_arguments(const btf& kernel_types, std::span<papc_hook> hooks);

}  // namespace papc
