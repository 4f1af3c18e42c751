#include "isolation/compartment.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <cstring>

namespace papc {

void Compartment::kill_processes() const {
  if (kill_cgroup(cgroup.path())) return;
  spdlog::warn("writing {}/cgroup.kill failed: {}", cgroup.path(), std::strerror(errno));
  // The kernel kills a PID namespace with its init. This needs no new descriptor.
  if (send_signal(init_pidfd.get(), SIGKILL) || errno == ESRCH) return;
  spdlog::error("pidfd_send_signal({}) failed, so this user's compartments end: {}", init_pid, std::strerror(errno));
  std::abort();
}

bool Compartment::run_or_kill(const std::function<void()>& task) {
  try {
    task();
    return true;
  } catch (const std::exception& error) {
    spdlog::warn("compartment {} ends: {}", cgroup.id(), error.what());
    kill_reason = error.what();
    kill_processes();
    return false;
  }
}

// The pipe is opened again, since O_NONBLOCK on the shared description would affect the server.
void Compartment::print_notice(const std::string& text) const {
  if (text.empty()) return;
  const Fd writer(open(proc_path(stderr_writer.get()).c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  std::ignore = write(writer.get(), text.data(), text.size());
}

// The two fields cannot be stored at once, so the first store keeps the denials of both leases.
void Compartment::set_lease(const ipc::LeaseRights& lease) const {
  std::atomic_ref(state->denied).fetch_or(lease.denied_traits);
  std::atomic_ref(state->clearance).store(lease.clearance.bits());
  std::atomic_ref(state->denied).store(lease.denied_traits);
}

}  // namespace papc
