// The last steps before a server runs, taken as its caller inside the compartment.
#pragma once

#include "ipc/init_messages.h"

namespace papc {

// Installs the seccomp filter, sends its listener on `to_init`, and executes the command when that comes.
[[noreturn]] void run_server(const ipc::StartInit& config, int to_init);

}  // namespace papc
