#include "mediator/process/supervisor_connection.h"

#include <poll.h>

#include <atomic>
#include <csignal>
#include <ranges>

#include "base/shared_mapping.h"
#include "base/stream_kind.h"
#include "mediator/state/descriptor_closer.h"

namespace papc {
namespace {

using namespace std::chrono_literals;

constexpr auto idle_worker_timeout = 10s;
// With more workers than this, one that has launched nothing is released as soon as it is idle.
constexpr size_t max_idle_worker_count = 256;
constexpr size_t max_pending_request_count = 1024;
constexpr auto reload_timeout = 30s;

auto list_workers_of(auto& workers, uid_t uid) {
  const auto [first, last] = workers.equal_range(uid);
  return std::ranges::subrange(first, last) | std::views::values;
}

}  // namespace

SupervisorConnection::SupervisorConnection(Loop& loop, Fd channel, ipc::KernelMaps maps)
    : loop_(loop),
      // The kernel refuses mprotect(PROT_WRITE) on a read-only mapping of a BPF map.
      states_(map_shared<const std::array<papc_compartment, PAPC_SLOTS>>(maps.compartments.get())),
      call_counters_(map_shared<std::array<uint64_t, PAPC_SLOTS>>(maps.call_counters.get())),
      flows_(std::move(maps.flow_ring)),
      ring_readable_(loop, flows_.get_ring_fd(), Event::On::readable, [this] { listener_.on_flows_ready(); }),
      supervisor_(loop, {[](const ipc::SupervisorResponse&) {}, [&loop] { loop.stop(); },
                         [](std::vector<Fd> fds) { DescriptorCloser::close(0, std::move(fds)); }}) {
  supervisor_.connect(std::move(channel));
  ring_readable_.arm();
}

const papc_compartment& SupervisorConnection::get_state(CompartmentId compartment) const {
  return (*states_)[std::to_underlying(compartment) % PAPC_SLOTS];
}

void SupervisorConnection::advance_call_counter(CompartmentId compartment) {
  std::atomic_ref((*call_counters_)[std::to_underlying(compartment) % PAPC_SLOTS]).fetch_add(1);
}

void SupervisorConnection::drain_worker_flows(uid_t uid) {
  for (const Worker& worker : list_workers_of(workers_, uid))
    flows_.drain_socket(worker.flow_socket.get(), uid, [this](const Flow& flow) { handle_flow(flow); });
}

void SupervisorConnection::drain_kernel_flows() {
  flows_.drain_ring([this](const Flow& flow) { handle_flow(flow); });
}

void SupervisorConnection::handle_flow(const Flow& flow) {
  const auto is_owner = [&](const Worker& worker) { return worker.compartments.contains(flow.compartment); };
  if (pending_launch_count_ == 0 || std::ranges::any_of(workers_ | std::views::values, is_owner))
    return listener_.on_flow(flow);
  early_flows_.add_flow(flow);
}

void SupervisorConnection::deliver_early_flows(CompartmentId launched) {
  const EarlyFlows::Entry entry = early_flows_.remove_flows(launched);
  if (pending_launch_count_ == 0) early_flows_ = {};
  for (const Flow& flow : entry.flows) listener_.on_flow(flow);
  if (entry.lost_count != 0) listener_.on_flows_lost(launched, entry.lost_count);
  if (!entry.flows.empty()) listener_.on_flows_ready();
}

void SupervisorConnection::send_to_supervisor(ipc::SupervisorRequest request,
                                              RequestChannel<ipc::SupervisorResponse>::Handler handler) {
  supervisor_.send_request(std::move(request), handler ? std::move(handler) : [](const ipc::SupervisorResponse&) {});
}

SupervisorConnection::Worker& SupervisorConnection::find_or_start_worker(uid_t uid) {
  for (Worker& worker : list_workers_of(workers_, uid)) {
    if (!worker.has_ended) return worker;
  }
  Worker& worker = workers_.emplace(std::piecewise_construct, std::tuple(uid), std::tuple())->second;
  worker.uid = uid;
  const auto on_close = [this, &worker] {
    // When the whole daemon stops, the sessions end with it.
    if (pollfd closed{supervisor_.get_fd(), 0, 0}; poll(&closed, 1, 0) > 0) return loop_.stop();
    end_worker(worker, "the supervisor's process for this user has exited. Start the command again");
  };
  worker.channel.emplace(
      loop_,
      UserChannel::Callbacks{[this, &worker](const ipc::UserResponse& exit) { handle_exit(worker, exit); }, on_close,
                             [uid](std::vector<Fd> fds) { DescriptorCloser::close(uid, std::move(fds)); }});
  worker.idle_timer.emplace(loop_, [this, &worker] { release_if_unused(worker); });
  worker.reload_timer.emplace(loop_, [this, &worker] {
    send_to_supervisor(ipc::KillWorker{worker.id});
    end_worker(worker, "a reload of the policy waited 30 s for this user's files. Check for a hung mount");
  });
  send_to_supervisor(ipc::StartWorker{uid}, [this, &worker](ipc::SupervisorResponse response) {
    auto* channels = std::get_if<ipc::WorkerChannels>(&response);
    if (channels == nullptr) return end_worker(worker, std::get<ipc::Failure>(response).message);
    worker.id = channels->worker;
    worker.flow_socket = std::move(channels->flows);
    if (!worker.has_ended) worker.channel->connect(std::move(channels->requests));
  });
  return worker;
}

void SupervisorConnection::send_user_request(uid_t uid, ipc::UserRequest request, UserChannel::Handler handler) {
  const auto respond_later = [&](ipc::UserResponse response) {
    auto pending =
        std::make_shared<std::pair<UserChannel::Handler, ipc::UserResponse>>(std::move(handler), std::move(response));
    loop_.defer([pending] { pending->first(std::move(pending->second)); });
  };
  if (const auto* release = std::get_if<ipc::ReleaseCompartment>(&request)) {
    for (Worker& worker : list_workers_of(workers_, uid)) {
      if (worker.compartments.erase(release->compartment) == 0 || !worker.has_ended) continue;
      worker.idle_timer->arm_after({});
      return respond_later(ipc::Acknowledgement{});
    }
  }
  Worker& worker = find_or_start_worker(uid);
  if (auto* identify = std::get_if<ipc::IdentifyCaller>(&request);
      identify != nullptr && worker.channel->count_pending_requests() >= max_pending_request_count) {
    ipc::Packet unsent;
    ipc::encode(*identify, unsent);
    DescriptorCloser::close(uid, std::move(unsent.fds));
    return respond_later(ipc::Failure{"the daemon is waiting for this user's files. Check for a hung mount"});
  }
  const bool is_launch = std::holds_alternative<ipc::Launch>(request) || std::holds_alternative<ipc::Relaunch>(request);
  if (is_launch) ++pending_launch_count_;
  worker.channel->send_request(std::move(request), [this, &worker, is_launch, on_response = std::move(handler)](
                                                       ipc::UserResponse response) mutable {
    // The last close of a caller's socket can block, so these outlive whatever `on_response` drops.
    std::vector<Fd> client_streams;
    CompartmentId launched_id{};
    if (const auto* launched = std::get_if<ipc::LaunchResult>(&response)) {
      launched_id = launched->compartment;
      for (const Fd& stream : launched->client_streams) {
        if (stream && !is_pipe(stream.get())) client_streams.emplace_back(dup(stream.get()));
      }
      worker.compartments[launched->compartment] = false;
      worker.has_launched = true;
    }
    if (!worker.has_launched)
      worker.idle_timer->arm_after(workers_.size() > max_idle_worker_count ? 0s : idle_worker_timeout);
    on_response(std::move(response));
    if (is_launch) {
      --pending_launch_count_;
      deliver_early_flows(launched_id);
    }
    if (!client_streams.empty()) DescriptorCloser::close(worker.uid, std::move(client_streams));
  });
}

void SupervisorConnection::handle_exit(Worker& worker, const ipc::UserResponse& notification) const {
  const auto& exit = std::get<ipc::CompartmentExit>(notification);
  if (const auto found = worker.compartments.find(exit.compartment); found != worker.compartments.end())
    found->second = true;
  listener_.on_exit(exit.compartment, exit.status, "");
}

void SupervisorConnection::end_worker(Worker& worker, const std::string& reason) {
  worker.has_ended = true;
  worker.reload_timer->arm(false);
  for (const auto& [id, has_exited] : auto(worker.compartments)) {
    if (!has_exited) listener_.on_exit(id, 128 + SIGKILL, reason);
  }
  worker.channel->fail_pending_requests(reason);
  worker.idle_timer->arm_after({});
}

void SupervisorConnection::release_if_unused(Worker& worker) {
  if (worker.has_ended ? !worker.compartments.empty()
                       : worker.has_launched || worker.channel->count_pending_requests() != 0)
    return;
  if (worker.id != ipc::WorkerId{}) send_to_supervisor(ipc::ReleaseWorker{worker.id});
  std::erase_if(workers_, [&](const auto& entry) { return &entry.second == &worker; });
}

void SupervisorConnection::read_policy(Fd connection, Handler<Fd> handler) {
  send_to_supervisor(ipc::ReadPolicy{std::move(connection)},
                     [on_result = std::move(handler)](ipc::SupervisorResponse response) mutable {
                       auto* snapshot = std::get_if<ipc::PolicySnapshot>(&response);
                       if (snapshot != nullptr) return on_result(std::move(snapshot->file));
                       on_result(std::unexpected(std::get<ipc::Failure>(response).message));
                     });
}

// A worker that fails or times out ends with its compartments, so only the main process can fail the whole reload.
void SupervisorConnection::adopt_policy(std::function<void(const ipc::ReloadImpacts&)> on_impacts,
                                        Handler<ipc::Acknowledgement> on_done) {
  struct Progress {
    Handler<ipc::Acknowledgement> handler;
    Result<ipc::Acknowledgement> result;
    size_t pending_count = 1;

    void finish_step() {
      if (--pending_count == 0) handler(std::move(result));
    }
  };
  const auto progress = std::make_shared<Progress>(std::move(on_done));
  send_to_supervisor(ipc::AdoptPolicy{}, [progress](const ipc::SupervisorResponse& response) {
    if (const auto* failure = std::get_if<ipc::Failure>(&response))
      progress->result = std::unexpected(failure->message);
    progress->finish_step();
  });
  for (Worker& worker : workers_ | std::views::values) {
    if (worker.has_ended) continue;
    ++progress->pending_count;
    worker.reload_timer->arm_after(reload_timeout);
    send_request(worker.uid, ipc::ApplyPolicy{}, [=, &worker](Result<ipc::ReloadImpacts> applied) {
      worker.reload_timer->arm(false);
      ipc::ReloadImpacts impacts = applied.value_or(ipc::ReloadImpacts());
      for (const auto& [id, has_exited] : worker.compartments) {
        if (!applied && !has_exited)
          impacts.impacts.push_back({id, ipc::ReloadImpact::Outcome::ended, applied.error()});
      }
      on_impacts(impacts);
      progress->finish_step();
    });
  }
}

}  // namespace papc
