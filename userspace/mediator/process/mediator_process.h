// The mediator's process: it confines itself, and then serves the control socket.
#pragma once

#include "ipc/start_messages.h"

namespace papc {

// `channel` leads to the supervisor. Returns when the supervisor closes it, with the audit saved.
void run_mediator(ipc::StartMediator start, Fd channel);

}  // namespace papc
