// Creates the session of a `papc run` or a `papc exec`.
#pragma once

#include "mediator/relay/dependencies.h"
#include "mediator/session/session.h"

namespace papc {

// The session keeps a reference to `deps`.
std::unique_ptr<Session> make_mcp_session(SessionPlan plan, const RelayDependencies& deps);
std::unique_ptr<Session> make_exec_session(SessionPlan plan, const RelayDependencies& deps);

}  // namespace papc
