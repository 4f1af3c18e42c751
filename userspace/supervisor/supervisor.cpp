#include "supervisor/supervisor.h"

#include <fmt/core.h>
#include <malloc.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/text.h"
#include "ipc/channel.h"
#include "ipc/service_manager.h"
#include "labeling/cgroup_path.h"
#include "seccomp_programs.h"

namespace papc {
namespace {

// Removes the cgroup of a daemon that was killed, and records the path of a new one below `parent`.
std::string claim_cgroup_path(const ipc::StartSupervisor& start, const std::string& parent) {
  struct stat status{};
  check(fstat(start.state_lock.get(), &status), "examine the state directory");
  const std::string name = fmt::format("/papc-{:x}-{:x}", status.st_dev, status.st_ino);
  const std::string record = start.state_path + "/cgroup";
  const std::string path = rebase(name, "/", parent);
  // A copied state directory records another daemon's cgroup, under another name.
  if (const std::string previous = read_file(record); previous.ends_with(name)) remove_cgroup(previous);
  remove_cgroup(path);
  write_file(record, path);
  return path;
}

}  // namespace

Supervisor::Supervisor(Loop& loop, ipc::StartSupervisor& start, int mediator_channel)
    : loop_(loop),
      channel_(mediator_channel),
      policy_(decode_policy_table(std::move(start.policy.table))),
      mode_(start.is_observing),
      initial_mounts_(read_file("/proc/self/mountinfo")),
      cgroup_(claim_cgroup_path(start, find_own_cgroup_directory(initial_mounts_))),
      limiter_(initial_mounts_, cgroup_),
      resolver_(loop, policy_.peers, start.service_account, get_hosts_path(start.state_path),
                [this] { network_.update_peer_table(); }),
      network_(loop, policy_.peers, resolver_, mode_),
      slots_(network_.get_maps().compartments),
      engine_provider_(load_engine(start.engine)),
      context_{policy_,
               mode_,
               start.state_path,
               start.socket_path,
               cgroup_,
               limiter_,
               network_.get_maps(),
               slots_,
               *engine_provider_,
               start.executables.init.get()},
      policy_loader_(loop, context_, start.executables.papc.get(), start.service_account),
      workers_(loop, context_),
      request_ready_(loop, channel_, Event::On::readable, [this] { receive_request(); }) {
  limiter_.require_controllers(policy_.limits);
  resolver_.resolve_and_wait();
  network_.attach_programs(cgroup_, !engine_provider_->emulates_changes());
  send_start_message(start);
  request_ready_.arm();
  std::ignore = malloc_trim(0);
}

Supervisor::~Supervisor() {
  workers_.kill_all_workers();
  shutdown(channel_, SHUT_RDWR);
}

std::unique_ptr<EngineProvider> Supervisor::load_engine(const std::string& name) {
  if (name == "portable") {
    engine_reason_ = "as --engine asked";
    return load_portable_engine(mode_);
  }
  try {
    engine_reason_ = "it passed a live refusal test";
    return load_lsm_engine(network_.get_maps(), slots_, cgroup_, mode_);
  } catch (const Error& error) {
    if (name == "lsm")
      throw Error("the lsm engine cannot enforce here: " + std::string(error.what()), "Or use --engine portable");
    engine_reason_ = "lsm is not available: " + std::string(error.what());
    return load_portable_engine(mode_);
  }
}

void Supervisor::send_start_message(ipc::StartSupervisor& start) {
  const NetworkMaps& maps = context_.maps;
  ipc::StartMediator message{std::move(start.policy.snapshot),
                             std::move(start.store),
                             std::move(start.listener),
                             {duplicate(maps.compartments), duplicate(maps.call_counters), duplicate(maps.flows)},
                             get_mediator_filter(),
                             engine_provider_->get_name(),
                             engine_reason_,
                             getpid(),
                             limiter_.get_default_limits(),
                             start.is_observing,
                             start.retention,
                             get_watchdog_microseconds() / 4};
  if (!ipc::send(channel_, std::move(message))) fail("start the mediator");
}

void Supervisor::receive_request() {
  auto packet = ipc::receive_packet(channel_);
  if (!packet) throw Error("the mediator has ended, so all compartments end");
  try {
    auto request = ipc::decode_packet<ipc::SupervisorRequest>(*packet);
    if (auto response = handle_request(request, packet->request_id))
      send_response(packet->request_id, std::move(*response));
  } catch (const std::exception& error) {
    send_response(packet->request_id, ipc::Failure{error.what()});
  }
}

void Supervisor::send_response(uint64_t request_id, ipc::SupervisorResponse response) const {
  ipc::send(channel_, std::move(response), request_id);
}

std::optional<ipc::SupervisorResponse> Supervisor::handle_request(ipc::SupervisorRequest& request,
                                                                  uint64_t request_id) {
  if (const auto* start = std::get_if<ipc::StartWorker>(&request)) return workers_.start_worker(start->uid);
  if (const auto* read = std::get_if<ipc::ReadPolicy>(&request)) {
    if (get_peer_uid(read->connection.get()) != 0) throw Error("only root may reload the policy");
    policy_loader_.read_policy(std::bind_front(&Supervisor::send_response, this, request_id));
    return {};
  }
  if (const auto* kill = std::get_if<ipc::KillWorker>(&request)) workers_.kill_worker(kill->worker);
  if (const auto* release = std::get_if<ipc::ReleaseWorker>(&request)) workers_.release_worker(release->worker);
  if (std::holds_alternative<ipc::AdoptPolicy>(request)) adopt_policy();
  if (std::holds_alternative<ipc::Heartbeat>(request)) {
    const std::string status = mode_.is_enforcing() ? "" : "\nSTATUS=" + std::string(observing_notice);
    notify_service_manager(std::exchange(is_ready_, true) ? "WATCHDOG=1" : "READY=1" + status);
  }
  return ipc::Acknowledgement{};
}

void Supervisor::adopt_policy() {
  const std::unique_ptr<PolicyLoader::Candidate> candidate = policy_loader_.remove_candidate();
  try {
    const PeerTable former = network_.get_peer_table();
    policy_ = std::move(candidate->policy);
    resolver_.adopt_names(candidate->resolver.value());
    PolicyUpdate update{policy_};
    if (former != network_.get_peer_table()) {
      for (const auto& [key, peer] : former) update.former_peers.push_back({key, peer});
    }
    workers_.send_policy_update(std::move(update));
    std::ignore = malloc_trim(0);
  } catch (const std::exception& error) {
    // The kernel's table of peers now matches neither policy, so the daemon exits.
    loop_.defer([cause = std::string(error.what())] {
      throw Error("the new policy is only partly in force, so all compartments end: " + cause,
                  "Start the daemon again");
    });
    throw;
  }
}

}  // namespace papc
