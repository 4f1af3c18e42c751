// The main process's record of its workers. When one exits or is killed, only its own compartments end.
#pragma once

#include "supervisor/context.h"

namespace papc {

class WorkerPool {
 public:
  WorkerPool(Loop& loop, const SupervisorContext& context);

  ipc::WorkerChannels start_worker(uid_t uid);
  void kill_worker(ipc::WorkerId id);
  void release_worker(ipc::WorkerId id);
  // Waits for the compartments. The mediator does not see the workers' channels close until this object is destroyed.
  void kill_all_workers();
  void send_policy_update(PolicyUpdate update);

 private:
  struct Worker {
    ChildProcess process;
    Fd requests;  // a copy of the worker's end, since a worker that is blocked in the kernel cannot close its own
    Fd updates;
    std::optional<Event> exited;  // until it has been reaped
    bool is_released = false;
  };

  std::vector<std::string> list_cgroups(ipc::WorkerId id) const;
  void handle_exit(ipc::WorkerId id);
  void remove_released_workers();

  Loop& loop_;
  const SupervisorContext& context_;
  std::map<ipc::WorkerId, Worker> workers_;
  uint64_t last_id_ = 0;
  Event cleanup_timer_;
};

}  // namespace papc
