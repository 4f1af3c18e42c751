// The resource limits that are in force, and their description in `papc status`.
#pragma once

#include <array>

#include "policy/model/enforcement_policy.h"

namespace papc {

// Whether memory, and processes, are limited where the policy sets no limit.
using DefaultLimits = std::array<bool, 2>;

// The policy's value, or else the default. The memory default calls sysinfo(2).
uint64_t get_memory_limit(const Limits& limits);
uint64_t get_process_limit(const Limits& limits);
std::string describe_limits(const Limits& limits, DefaultLimits defaults);

}  // namespace papc
