#include "policy/model/limits_text.h"

#include <fmt/format.h>
#include <unistd.h>

namespace papc {

uint64_t get_memory_limit(const Limits& limits) {
  return limits.memory.value_or(static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE) / 2);
}

uint64_t get_process_limit(const Limits& limits) {
  constexpr uint64_t default_process_count = 4096;
  return limits.processes.value_or(default_process_count);
}

std::string describe_limits(const Limits& limits, DefaultLimits defaults) {
  const auto [has_memory_default, has_process_default] = defaults;
  const std::string memory = has_memory_default || limits.memory
                                 ? fmt::format("{} MB of memory", get_memory_limit(limits) >> 20)
                                 : "no limit on memory";
  const std::string processes = has_process_default || limits.processes
                                    ? fmt::format("{} processes and threads", get_process_limit(limits))
                                    : "no limit on processes";
  return fmt::format("{} and {} for a compartment; {} compartments for a user", memory, processes, limits.compartments);
}

}  // namespace papc
