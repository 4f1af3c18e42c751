// The root process that serves one user. All that can wait for that user's files, descriptors or account is done here.
#pragma once

#include "supervisor/context.h"

namespace papc {

struct WorkerConfig {
  ipc::WorkerId id;
  uid_t uid;
  int requests;  // from the mediator
  int flows;     // to the mediator
  int updates;   // from the main process
};

// The name of each cgroup of the worker `id` starts with this.
inline std::string get_cgroup_name_prefix(ipc::WorkerId id) { return std::to_string(std::to_underlying(id)) + "-"; }

// Returns when the mediator closes `config.requests`.
void run_user_worker(const SupervisorContext& context, const WorkerConfig& config);

}  // namespace papc
