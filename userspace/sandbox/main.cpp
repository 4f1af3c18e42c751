// papc-init: process 1 of a compartment. It runs as the caller, starts the server and handles its trapped system calls.
// When it exits, the kernel kills the rest of the compartment.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "base/credentials.h"
#include "base/process.h"
#include "base/unix_socket.h"
#include "ipc/channel.h"
#include "sandbox/notification_loop.h"
#include "sandbox/server_process.h"

namespace papc {
namespace {

constexpr int failed_to_start = 125;

int run_init() {
  constexpr int worker = ipc::parent_channel_fd;
  forbid_tracing();
  prctl(PR_SET_NAME, "papc-init");
  check(prctl(PR_SET_PDEATHSIG, SIGKILL), "set the parent death signal");
  ipc::Packet packet = ipc::receive_start_packet();
  // The engine must stay pinned until this process has exited, so no descriptor of this is ever closed.
  static auto* const start = new ipc::StartInit(ipc::decode_packet<ipc::StartInit>(packet));
  ipc::send(worker, ipc::InitStatus{});
  const auto resume = ipc::receive<ipc::ResumeInit>(worker);
  if (!resume) return failed_to_start;

  const Fd signals = watch_signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT});
  auto [from_server, to_init] = make_channel();
  const pid_t server = check(fork(), "start the server");
  if (server == 0) {
    close_all_except({start->server_channel.get(), to_init.get()});
    run_server(*start, to_init.get());
  }
  to_init.reset();
  // Only the server holds its stdin and stdout, so that closing one is seen at the other end.
  const Fd null = open_file("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) dup2(null.get(), stream);

  std::vector<Fd> listener;
  if (char byte = 0; !receive_message(from_server.get(), byte, &listener) || listener.empty()) return failed_to_start;
  SyscallEmulator emulator(start->host_root ? worker : -1, start->host_root.get(), resume->private_devices);
  const int status = run_notification_loop(std::move(listener.front()), std::move(emulator), start->seccomp_program,
                                           server, signals.get());
  if (waitpid(-1, nullptr, WNOHANG | __WALL) < 0) {
    dup2(null.get(), STDERR_FILENO);
    ipc::send(start->server_channel.get(), ipc::ServerExit{status});
  }
  return status;
}

}  // namespace
}  // namespace papc

int main() {
  try {
    _exit(papc::run_init());
  } catch (const std::exception& error) {
    papc::write_all(STDERR_FILENO, "papc: " + std::string(error.what()) + "\n");
  }
  _exit(papc::failed_to_start);
}
