// Derives the mounts of a compartment from its path rules.
#pragma once

#include "supervisor/context.h"

namespace papc {

// `tmp_names` is as in ipc::Launch. Throws if the engine cannot enforce `rules`.
MountConfig make_mount_config(const SupervisorContext& context, std::string_view tmp_names,
                              const std::vector<PathRule>& rules);
// If the policy has named peers, adds the daemon's own /etc/hosts to `config`, and its rule to `rules`.
void add_hosts_file(const SupervisorContext& context, MountConfig& config, std::vector<PathRule>& rules);

}  // namespace papc
