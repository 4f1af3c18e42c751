// What the supervisor's main process sets up. Each worker inherits a copy when it is forked.
#pragma once

#include "enforcement/engine.h"
#include "isolation/resource_limiter.h"

namespace papc {

struct SupervisorContext {
  EnforcementPolicy& policy;  // a reload replaces it in each process
  SupervisorMode mode;
  std::string state_path;
  std::string socket_path;
  const Cgroup& cgroup;  // holds the compartments
  const ResourceLimiter& limiter;
  NetworkMaps maps;
  SlotTable& slots;
  EngineProvider& engine_provider;
  int init_executable;
};

// The file that compartments have as /etc/hosts, if the policy has named peers.
inline std::string get_hosts_path(const std::string& state_path) { return state_path + "/hosts"; }

// From the main process to each worker, when a policy has been adopted.
struct PolicyUpdate {
  struct PeerEntry {
    papc_peer_key key;
    papc_peer peer;
  };

  EnforcementPolicy policy;
  std::vector<PeerEntry> former_peers;  // empty if the kernel's table of peers has not changed
};

}  // namespace papc
