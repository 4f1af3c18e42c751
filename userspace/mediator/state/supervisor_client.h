// All that the mediator can get from the supervisor and the kernel. Unit tests implement this with a fake.
#pragma once

#include <expected>
#include <functional>

#include "ipc/user_requests.h"
#include "mediation/flow.h"

namespace papc {

// Each handler runs exactly once, from the event loop, and never inside the call that registered it.
class SupervisorClient {
 public:
  template <typename Response>
  using Result = std::expected<Response, std::string>;
  template <typename Response>
  using Handler = std::move_only_function<void(Result<Response>)>;

  struct Listener {
    std::function<void(const Flow&)> on_flow;
    std::function<void(CompartmentId, uint64_t count)> on_flows_lost;
    // Flows should be drained now, since one is a raise or the buffer is filling.
    std::function<void()> on_flows_ready;
    // `reason` is empty unless the compartment was killed with its user's worker.
    std::function<void(CompartmentId, int status, const std::string& reason)> on_exit;
  };

  virtual ~SupervisorClient() = default;
  virtual void set_listener(Listener listener) = 0;

  // Sends `request` to the worker for `uid`, which handles its requests in order. A worker can block for any time on
  // its user's files, so nothing of another user may wait for the response.
  template <typename Request>
  void send_request(uid_t uid, Request request, Handler<typename Request::Response> handler = {}) {
    send_user_request(uid, std::move(request), [on_result = std::move(handler)](ipc::UserResponse response) mutable {
      if (!on_result) return;
      if (auto* failure = std::get_if<ipc::Failure>(&response)) return on_result(std::unexpected(failure->message));
      on_result(std::get<typename Request::Response>(std::move(response)));
    });
  }

  // Reads and checks the policy file for the root user at `connection`. The result is a snapshot, or the faults.
  virtual void read_policy(Fd connection, Handler<Fd> handler) = 0;
  // Puts the policy last read in force. Every later request is handled under it. `on_impacts` runs as soon as each
  // worker has applied it, and `on_done` after the last.
  virtual void adopt_policy(std::function<void(const ipc::ReloadImpacts&)> on_impacts,
                            Handler<ipc::Acknowledgement> on_done) = 0;
  // Runs `handler` once all earlier requests for `uid` have been handled.
  void synchronize(uid_t uid, Handler<ipc::Acknowledgement> handler) {
    send_request(uid, ipc::Synchronize{}, std::move(handler));
  }

  // The kernel's state of a compartment, in read-only shared memory. Read each field with READ_ONCE.
  virtual const papc_compartment& get_state(CompartmentId compartment) const = 0;
  // Makes the kernel report again each flow that it has already reported for `compartment`.
  virtual void advance_call_counter(CompartmentId compartment) = 0;
  // Passes the flows that the kernel has reported to on_flow. With none, this makes no system call.
  virtual void drain_kernel_flows() = 0;
  // Likewise for those that the worker for `uid` has reported, which papc_compartment::sent_flows counts.
  virtual void drain_worker_flows(uid_t uid) = 0;

 protected:
  virtual void send_user_request(uid_t uid, ipc::UserRequest request,
                                 std::move_only_function<void(ipc::UserResponse)> handler) = 0;
};

}  // namespace papc
