// papc-mediator: the daemon's unprivileged process, which parses all that callers and servers send.
#include <sys/prctl.h>

#include "ipc/channel.h"
#include "ipc/daemon_log.h"
#include "mediator/process/mediator_process.h"

int main() {
  using namespace papc;
  try {
    forbid_tracing();
    prctl(PR_SET_NAME, "papc-mediator");
    configure_daemon_log();
    ipc::Packet packet = ipc::receive_start_packet();
    run_mediator(ipc::decode_packet<ipc::StartMediator>(packet), Fd(ipc::parent_channel_fd));
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    _exit(1);
  }
  _exit(0);
}
