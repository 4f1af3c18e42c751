// A SupervisorClient that starts no process. A compartment is a slot and a set of pipes, whose far ends the test uses.
#pragma once

#include <fcntl.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "mediator/state/supervisor_client.h"

namespace papc {

struct FakeCompartment {
  CompartmentId id{};
  uid_t uid = 0;
  papc_compartment state{};
  std::array<Fd, 3> server_streams;  // the server's ends
  std::array<Fd, 3> client_streams;  // the caller's ends
  std::vector<int> signals;
  bool is_released = false;
};

class FakeSupervisor final : public SupervisorClient {
 public:
  std::map<CompartmentId, FakeCompartment> compartments;
  std::set<uid_t> hung_uids;                // their workers handle no request
  papc_verdict raise_verdict = PAPC_ALLOW;  // for each RaiseLabel
  bool is_observing = false;
  bool fails_set_lease = false;
  bool throws_on_find_held_file = false;

  void set_listener(Listener listener) override { listener_ = std::move(listener); }
  void read_policy(Fd, Handler<Fd>) override {}
  void adopt_policy(std::function<void(const ipc::ReloadImpacts&)>, Handler<ipc::Acknowledgement>) override {}
  const papc_compartment& get_state(CompartmentId id) const override { return compartments.at(id).state; }
  void advance_call_counter(CompartmentId) override {}
  void drain_worker_flows(uid_t) override {}
  void drain_kernel_flows() override {
    for (const Flow& flow : std::exchange(flows_, {})) listener_.on_flow(flow);
  }

  // The number of `Request`s that the mediator has sent.
  template <typename Request>
  size_t count_requests() const {
    return std::ranges::count(request_kinds_, ipc::UserRequest(Request{}).index());
  }

  // Responds to the queued requests of each worker that is not hung.
  void handle_requests() {
    for (auto& [uid, queue] : queues_) {
      while (!queue.empty() && !hung_uids.contains(uid)) {
        QueuedRequest queued = std::move(queue.front());
        queue.pop_front();
        queued.handler(std::visit([&](auto& request) { return make_response(uid, request); }, queued.request));
      }
    }
  }

  void report_flow(const Flow& flow) {
    if (flow.raised) compartments.at(flow.compartment).state.label |= flow.object_label.bits();
    flows_.push_back(flow);
  }

  void report_exit(FakeCompartment& compartment, int status, const std::string& reason = {}) {
    compartment.server_streams = {};
    listener_.on_exit(compartment.id, status, reason);
  }

  // Fails the worker's queued requests, and reports the exit of each of its compartments.
  void kill_worker(uid_t uid, const std::string& reason) {
    hung_uids.erase(uid);
    for (QueuedRequest& queued : std::exchange(queues_[uid], {})) queued.handler(ipc::Failure{reason});
    for (auto& [id, compartment] : compartments) {
      if (compartment.uid == uid && !compartment.is_released) report_exit(compartment, 137, reason);
    }
  }

 private:
  struct QueuedRequest {
    ipc::UserRequest request;
    std::move_only_function<void(ipc::UserResponse)> handler;
  };

  void send_user_request(uid_t uid, ipc::UserRequest request,
                         std::move_only_function<void(ipc::UserResponse)> handler) override {
    if (throws_on_find_held_file && std::holds_alternative<ipc::FindHeldFile>(request))
      throw std::runtime_error("injected FindHeldFile error");
    request_kinds_.push_back(request.index());
    queues_[uid].push_back({std::move(request), std::move(handler)});
  }

  static void connect_streams(Fd& reader, Fd& writer) {
    Pipe pipe = make_pipe();
    reader = std::move(pipe.reader);
    writer = std::move(pipe.writer);
    set_nonblocking(reader.get());
    set_nonblocking(writer.get());
  }

  ipc::LaunchResult create_compartment(uid_t uid, Label label, ipc::LeaseRights lease) {
    const CompartmentId id{compartments.size() + 1};
    FakeCompartment& compartment = compartments[id] = {id, uid};
    compartment.state = {.id = std::to_underlying(id),
                         .label = label.bits(),
                         .cap = PAPC_ANY_LABEL,
                         .clearance = lease.clearance.bits(),
                         .denied = lease.denied_traits};
    ipc::LaunchResult result{.compartment = id, .stderr_limit = Label(PAPC_ANY_LABEL)};
    connect_streams(compartment.server_streams[STDIN_FILENO], result.server_streams[STDIN_FILENO]);
    connect_streams(result.client_streams[STDIN_FILENO], compartment.client_streams[STDIN_FILENO]);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      connect_streams(result.server_streams.at(stream), compartment.server_streams.at(stream));
      connect_streams(compartment.client_streams.at(stream), result.client_streams.at(stream));
    }
    return result;
  }

  template <typename Request>
  ipc::UserResponse make_response(uid_t uid, const Request& request) {
    if constexpr (std::same_as<typename Request::Response, ipc::LaunchResult>) {
      return create_compartment(uid, request.label, request.lease);
    } else if constexpr (std::same_as<Request, ipc::RaiseLabel>) {
      const bool is_raised = raise_verdict == PAPC_ALLOW || is_observing;
      if (is_raised) compartments.at(request.compartment).state.label |= request.label.bits();
      return ipc::RaiseResult{raise_verdict, is_raised};
    } else if constexpr (std::same_as<Request, ipc::SetLease>) {
      if (fails_set_lease) return ipc::Failure{"injected SetLease error"};
      compartments.at(request.compartment).state.clearance = request.lease.clearance.bits();
      compartments.at(request.compartment).state.denied = request.lease.denied_traits;
    } else if constexpr (std::same_as<Request, ipc::SendSignal>) {
      compartments.at(request.compartment).signals.push_back(request.signal_number);
    } else if constexpr (std::same_as<Request, ipc::ReleaseCompartment>) {
      compartments.at(request.compartment).is_released = true;
    }
    return typename Request::Response{};
  }

  Listener listener_;
  std::map<uid_t, std::deque<QueuedRequest>> queues_;
  std::vector<size_t> request_kinds_;  // indexes in ipc::UserRequest
  std::vector<Flow> flows_;
};

}  // namespace papc
