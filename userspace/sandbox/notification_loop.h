// Handles the trapped system calls and the signals of a compartment, until its server exits.
#pragma once

#include "sandbox/syscall_emulator.h"

namespace papc {

// `listener` is that of the server's seccomp filter, and `signals` is a signalfd. Returns the server's exit status. The
// compartment's process groups are killed when this process exits.
int run_notification_loop(Fd listener, SyscallEmulator emulator, std::string seccomp_program, pid_t server,
                          int signals);

}  // namespace papc
