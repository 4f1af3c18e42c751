#include "supervisor/worker_pool.h"

#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <csignal>

#include "base/directory.h"
#include "base/unix_socket.h"
#include "ipc/channel.h"
#include "ipc/flow_report.h"
#include "supervisor/user_worker.h"

namespace papc {
namespace {

constexpr size_t max_worker_count = 2048;

}  // namespace

WorkerPool::WorkerPool(Loop& loop, const SupervisorContext& context)
    : loop_(loop), context_(context), cleanup_timer_(loop, [this] { remove_released_workers(); }) {}

void WorkerPool::kill_all_workers() {
  for (const auto& [id, worker] : workers_) send_signal(worker.process.get_pidfd(), SIGKILL);
  remove_cgroup(context_.cgroup.path());
  for (auto& [id, worker] : workers_) {
    if (worker.exited) worker.process.wait_for_exit(std::chrono::milliseconds(200));
  }
}

ipc::WorkerChannels WorkerPool::start_worker(uid_t uid) {
  if (workers_.size() >= max_worker_count)
    throw Error(fmt::format("the daemon is serving {} users, which is its limit", max_worker_count), "Try again later");
  const ipc::WorkerId id{++last_id_};
  auto [mediator_requests, requests] = make_channel();
  auto [mediator_flows, flows] = make_channel();
  auto [updates, worker_updates] = make_channel();
  setsockopt(flows.get(), SOL_SOCKET, SO_SNDBUFFORCE, &ipc::flow_buffer_bytes, sizeof ipc::flow_buffer_bytes);
  const WorkerConfig config{id, uid, requests.get(), flows.get(), worker_updates.get()};

  ChildProcess::Options options{.kept_fds = context_.engine_provider.list_fds()};
  options.kept_fds.append_range(std::array{config.requests, config.flows, config.updates, context_.cgroup.fd(),
                                           context_.maps.peers, context_.init_executable});
  ChildProcess process(options, [&] {
    run_user_worker(context_, config);
    return std::string();
  });
  Worker& worker = workers_.try_emplace(id, std::move(process), std::move(requests), std::move(updates)).first->second;
  worker.exited.emplace(loop_, worker.process.get_pidfd(), Event::On::readable, [this, id] { handle_exit(id); }).arm();
  return {id, std::move(mediator_requests), std::move(mediator_flows)};
}

std::vector<std::string> WorkerPool::list_cgroups(ipc::WorkerId id) const {
  std::vector<std::string> paths;
  const Fd directory = open_subdirectory(context_.cgroup.fd(), ".");
  for (const std::string& name : list_directory(directory.get()).value_or(std::vector<std::string>())) {
    if (name.starts_with(get_cgroup_name_prefix(id))) paths.push_back(context_.cgroup.path() + "/" + name);
  }
  return paths;
}

// Each init also gets SIGKILL when its worker exits, but a worker that is blocked in the kernel may never exit.
void WorkerPool::kill_worker(ipc::WorkerId id) {
  const Worker& worker = workers_.at(id);
  send_signal(worker.process.get_pidfd(), SIGKILL);
  for (const std::string& path : list_cgroups(id)) kill_cgroup(path);
  shutdown(worker.requests.get(), SHUT_RDWR);
}

void WorkerPool::release_worker(ipc::WorkerId id) {
  kill_worker(id);
  workers_.at(id).is_released = true;
  remove_released_workers();
}

void WorkerPool::handle_exit(ipc::WorkerId id) {
  Worker& worker = workers_.at(id);
  worker.exited.reset();
  if (const auto result = worker.process.wait_for_result(); !result && !worker.is_released)
    spdlog::error("a user's worker has ended, and that user's compartments with it: {}", result.error());
  kill_worker(id);
  remove_released_workers();
}

// A cgroup cannot be removed until its killed processes have exited, so this is retried instead of waiting.
void WorkerPool::remove_released_workers() {
  std::erase_if(workers_, [this](const auto& entry) {
    const auto& [id, worker] = entry;
    if (worker.exited || !worker.is_released) return false;
    if (!std::ranges::all_of(list_cgroups(id), [](const std::string& path) { return rmdir(path.c_str()) == 0; })) {
      cleanup_timer_.arm_after(std::chrono::milliseconds(250));
      return false;
    }
    context_.slots.release_slots(id);
    return true;
  });
}

void WorkerPool::send_policy_update(PolicyUpdate update) {
  const ipc::Packet packet = ipc::make_packet(std::move(update));
  for (const auto& [id, worker] : workers_) {
    if (!ipc::send_packet(worker.updates.get(), packet, MSG_DONTWAIT)) kill_worker(id);
  }
}

}  // namespace papc
