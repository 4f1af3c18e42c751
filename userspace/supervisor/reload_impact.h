// Works out what a change of places means for one running compartment.
#pragma once

#include "isolation/compartment.h"

namespace papc {

// For a compartment whose table has just been changed from `before`. A file is checked only when it is opened, so what
// matters is what the compartment may have opened under the former rules. Throws the reason if it must end.
std::vector<ipc::ReloadImpact> assess_new_paths(Compartment& compartment, const PathTable& before, HostMounts& host);

}  // namespace papc
