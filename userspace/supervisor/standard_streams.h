// Checks the standard streams that a caller passes to the daemon.
#pragma once

#include "supervisor/context.h"

namespace papc {

// The mediator's own copy of the relayed standard `stream`. A pipe is opened again, so that the caller cannot clear
// O_NONBLOCK on it.
Fd reopen_stream(int fd, int stream);

// Input from a file raises the compartment, and output to one caps it, so that a read is refused before a byte is
// written. Sets the labels of `result`, and returns the cap. Throws if the policy forbids a redirection.
Label check_redirections(const SupervisorContext& context, const ipc::Launch& request, const PathTable& paths,
                         const MountTable& host, ipc::LaunchResult& result);

}  // namespace papc
