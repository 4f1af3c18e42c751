// The start-up test of the lsm engine. Programs load and attach even where the kernel never calls them.
#pragma once

#include <string>
#include <vector>

#include "enforcement/engine.h"

namespace papc {

// Performs the operation of each of `hook_names` in a temporary compartment, and throws unless each is refused. The two
// flags are the BPF globals that the hooks which refuse nothing set.
void probe_lsm_hooks(const Cgroup& parent, SlotTable& slots, SupervisorMode mode,
                     const std::vector<std::string>& hook_names, const volatile int& has_run_file_free,
                     const volatile int& has_run_d_instantiate);

}  // namespace papc
