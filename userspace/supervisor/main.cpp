// papc-supervisor: the daemon's root process. `papc daemon` executes it once the policy and the store are checked.
#include <linux/capability.h>
#include <sys/prctl.h>

#include <csignal>

#include "base/process.h"
#include "base/unix_socket.h"
#include "ipc/channel.h"
#include "ipc/daemon_log.h"
#include "supervisor/supervisor.h"

namespace papc {
namespace {

// The mediator keeps CAP_SYS_CHROOT until its libraries are loaded. It outlives a killed supervisor, to save the audit.
ChildProcess start_mediator(const Fd& executable, const Account& account, const Fd& channel) {
  return {{.account = account,
           .kept_fds = {executable.get(), channel.get()},
           .kept_capability = CAP_SYS_CHROOT,
           .has_private_network = true},
          [&]() -> std::string {
            prctl(PR_SET_PDEATHSIG, 0);
            ipc::execute_with_channel(executable.get(), "papc-mediator", channel.get());
          }};
}

void run_supervisor(ipc::StartSupervisor& start, std::optional<ChildProcess>& mediator) {
  const Fd stop_signals = watch_signals({SIGTERM, SIGINT, SIGHUP});
  auto [channel, mediator_channel] = make_channel();
  Loop loop;
  Supervisor supervisor(loop, start, channel.get());
  mediator.emplace(start_mediator(start.executables.mediator, start.service_account, mediator_channel));
  mediator_channel.reset();
  Event stop(loop, stop_signals.get(), Event::On::readable, [&] {
    notify_service_manager("STOPPING=1");
    loop.stop();
  });
  stop.arm();
  loop.run();
}

}  // namespace
}  // namespace papc

int main() {
  using namespace papc;
  ipc::StartSupervisor start;
  std::optional<ChildProcess> mediator;
  int status = 0;
  try {
    prctl(PR_SET_NAME, "papc-supervisor");
    configure_daemon_log();
    ipc::Packet packet = ipc::receive_start_packet();
    close(ipc::parent_channel_fd);
    start = ipc::decode_packet<ipc::StartSupervisor>(packet);
    run_supervisor(start, mediator);
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, std::string("papc: ") + error.what() + "\n");
    status = 1;
  }
  if (const auto result = mediator ? mediator->wait_for_result() : ""; !result)
    write_all(STDERR_FILENO, "papc: the mediator failed: " + result.error() + "\n");
  unlink(start.socket_path.c_str());
  return status;
}
