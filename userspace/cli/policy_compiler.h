// Compiles the policy for the daemon, in a short-lived process, so that the supervisor parses no policy text.
#pragma once

#include "ipc/start_messages.h"

namespace papc {

// Throws the policy's faults, and logs its warnings. `file` may be a pipe.
ipc::CompiledPolicy compile_initial_policy(const std::string& file);
// The main function of the process that the supervisor starts for a reload.
int run_policy_compiler();

}  // namespace papc
