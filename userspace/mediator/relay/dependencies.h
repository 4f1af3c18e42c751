// What the relay layer is constructed with. Each referenced object outlives every session.
#pragma once

#include "base/worker.h"
#include "mcp/message.h"
#include "mediator/session/dependencies.h"

namespace papc {

struct RelayDependencies : SessionDependencies {
  const ActivePolicy& active_policy;
  mcp::Inspector& inspector;
  Worker& scan_worker;
};

}  // namespace papc
