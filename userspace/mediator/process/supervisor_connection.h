// The SupervisorClient of a running daemon. It has a worker started for each user, on that user's first request.
#pragma once

#include "ipc/start_messages.h"
#include "ipc/supervisor_requests.h"
#include "mediator/process/early_flows.h"
#include "mediator/process/flow_reader.h"
#include "mediator/process/request_channel.h"
#include "mediator/state/supervisor_client.h"

namespace papc {

class SupervisorConnection final : public SupervisorClient {
 public:
  // Maps and closes `maps`. The loop stops when the supervisor closes `channel`.
  SupervisorConnection(Loop& loop, Fd channel, ipc::KernelMaps maps);

  void send_heartbeat() { send_to_supervisor(ipc::Heartbeat{}); }

  void set_listener(Listener listener) override { listener_ = std::move(listener); }
  void read_policy(Fd connection, Handler<Fd> handler) override;
  void adopt_policy(std::function<void(const ipc::ReloadImpacts&)> on_impacts,
                    Handler<ipc::Acknowledgement> on_done) override;
  const papc_compartment& get_state(CompartmentId compartment) const override;
  void advance_call_counter(CompartmentId compartment) override;
  void drain_kernel_flows() override;
  void drain_worker_flows(uid_t uid) override;

 private:
  using UserChannel = RequestChannel<ipc::UserResponse>;

  struct Worker {
    uid_t uid = 0;
    ipc::WorkerId id{};
    std::optional<UserChannel> channel;
    Fd flow_socket;
    std::map<CompartmentId, bool> compartments;  // those that are not released, and whether each has exited
    bool has_launched = false;                   // if so it is kept, with its caches
    bool has_ended = false;
    std::optional<Event> idle_timer;
    std::optional<Event> reload_timer;
  };

  void send_user_request(uid_t uid, ipc::UserRequest request, UserChannel::Handler handler) override;
  void send_to_supervisor(ipc::SupervisorRequest request,
                          RequestChannel<ipc::SupervisorResponse>::Handler handler = {});
  Worker& find_or_start_worker(uid_t uid);
  void handle_flow(const Flow& flow);
  void deliver_early_flows(CompartmentId launched);
  void handle_exit(Worker& worker, const ipc::UserResponse& notification) const;
  void end_worker(Worker& worker, const std::string& reason);
  // Has the supervisor free `worker`, if it is idle or has ended, and no label of its compartments is still needed.
  void release_if_unused(Worker& worker);

  Loop& loop_;
  std::shared_ptr<const std::array<papc_compartment, PAPC_SLOTS>> states_;
  std::shared_ptr<std::array<uint64_t, PAPC_SLOTS>> call_counters_;
  FlowReader flows_;
  Event ring_readable_;
  Listener listener_;
  RequestChannel<ipc::SupervisorResponse> supervisor_;
  std::multimap<uid_t, Worker> workers_;  // at most one for each uid has not ended
  size_t pending_launch_count_ = 0;
  EarlyFlows early_flows_;
};

}  // namespace papc
