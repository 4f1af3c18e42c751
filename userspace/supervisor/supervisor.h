// The supervisor's main process: it loads the kernel programs, and starts a worker for each user. It never opens a
// user's file, receives a user's descriptor or looks a user up, so no user can make it wait.
#pragma once

#include "enforcement/network/network_programs.h"
#include "ipc/start_messages.h"
#include "supervisor/cache_budget.h"
#include "supervisor/policy_loader.h"
#include "supervisor/worker_pool.h"

namespace papc {

class Supervisor {
 public:
  // Sends StartMediator on `mediator_channel`, and handles its requests. The loop throws when that channel closes.
  Supervisor(Loop& loop, ipc::StartSupervisor& start, int mediator_channel);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  // Ends the compartments and only then the mediator, so that it can record all of their flows.
  ~Supervisor();

 private:
  std::unique_ptr<EngineProvider> load_engine(const std::string& name);
  void send_start_message(ipc::StartSupervisor& start);
  void receive_request();
  void send_response(uint64_t request_id, ipc::SupervisorResponse response) const;

  // An empty result means that the response is sent later.
  std::optional<ipc::SupervisorResponse> handle_request(ipc::SupervisorRequest& request, uint64_t request_id);
  void adopt_policy();

  Loop& loop_;
  int channel_;
  EnforcementPolicy policy_;
  SupervisorMode mode_;
  MountTable initial_mounts_;
  Cgroup cgroup_;
  ResourceLimiter limiter_;
  HostNameResolver resolver_;
  NetworkPrograms network_;
  SlotTable slots_;
  std::string engine_reason_;
  std::unique_ptr<EngineProvider> engine_provider_;
  SupervisorContext context_;
  PolicyLoader policy_loader_;
  WorkerPool workers_;
  CacheCollector cache_collector_{loop_, context_.state_path};
  Event request_ready_;
  bool is_ready_ = false;
};

}  // namespace papc
