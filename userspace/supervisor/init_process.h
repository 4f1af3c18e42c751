// Starts a compartment's init in its cgroup and namespaces, as the caller.
#pragma once

#include "supervisor/context.h"

namespace papc {

// Creates the compartment's streams, and forks. The child drops root and executes papc-init.
void spawn_init(Compartment& compartment, const MountConfig& mounts, const SupervisorContext& context, Engine& engine);
// Throws if init has failed to start.
void wait_for_init(const Compartment& compartment);
// Lets init continue, once the engine enforces in the compartment.
void resume_init(const Compartment& compartment);

}  // namespace papc
