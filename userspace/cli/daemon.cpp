#include "cli/daemon.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "base/process.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "cli/policy_compiler.h"
#include "cli/store_helper.h"
#include "ipc/channel.h"
#include "ipc/daemon_log.h"

namespace papc {
namespace {

// Any user may connect. The supervisor reads the user from the connection.
Fd listen_on_control_socket(const std::string& path) {
  constexpr int type = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
  const sockaddr_un address = unix_address(path);
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  std::filesystem::create_directories(parent_of(path));
  if (std::filesystem::is_socket(path)) {
    if (connect(Fd(socket(AF_UNIX, type, 0)).get(), generic, sizeof address) == 0 || errno != ECONNREFUSED)
      throw Error("another daemon is listening on " + path, "Stop it, or give this one its own --socket");
    std::filesystem::remove(path);
  }
  Fd listener(check(socket(AF_UNIX, type, 0), "create a socket"));
  const mode_t mask = umask(0111);
  const int result = bind(listener.get(), generic, sizeof address);
  umask(mask);
  check(result, "listen on " + path);
  check(listen(listener.get(), SOMAXCONN), "listen on " + path);
  return listener;
}

// Opens the executable `name` in the directory of this one.
Fd open_sibling_executable(const std::string& name) {
  const std::string path = rebase("/" + name, "/", parent_of(read_link(AT_FDCWD, "/proc/self/exe")));
  Fd executable(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  if (!executable || fstat(executable.get(), &status) != 0) {
    const std::string cause = std::generic_category().message(errno);
    throw Error("cannot open " + printable(path) + ": " + cause,
                "Install papc again. papc-supervisor, papc-mediator and papc-init must be in that directory");
  }
  if ((status.st_mode & S_IXOTH) == 0)
    throw Error(printable(path) + " is not executable by every user", "Give it the mode 755");
  return executable;
}

}  // namespace

void run_daemon(const DaemonOptions& options, const std::string& socket) {
  configure_daemon_log();
  static_cast<void>(signal(SIGCHLD, SIG_DFL));
  ipc::StartSupervisor start{
      .policy = compile_initial_policy(options.policy),
      .service_account = service_account(),
      .socket_path = std::filesystem::absolute(socket).lexically_normal(),
      .engine = options.engine,
      .is_observing = options.observe,
      .retention = {std::chrono::round<std::chrono::nanoseconds>(options.audit_days * std::chrono::days(1)).count(),
                    options.audit_bytes}};
  if (geteuid() != 0) {
    throw Error("the daemon needs root, to load kernel programs and to start servers as their callers",
                "Start it with sudo");
  }
  const Fd supervisor = open_sibling_executable("papc-supervisor");
  start.executables = {open_file("/proc/self/exe", O_PATH), open_sibling_executable("papc-mediator"),
                       open_sibling_executable("papc-init")};

  // The supervisor inherits the descriptor limit, the signal mask and the ignored SIGPIPE.
  umask(022);
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  static_cast<void>(signal(SIGPIPE, SIG_IGN));
  watch_signals({SIGTERM, SIGINT, SIGHUP});

  const StateDirectory state(options.state);
  if (MaintenanceResult result = run_store_helper(state, prepare_store); !result.problems.empty())
    throw DamagedState(state.path(), std::move(result));
  state.mark_initialized();
  start.state_path = state.path();
  start.state_lock = duplicate(state.get_lock_fd());
  start.store = open_file(state.create_store(start.service_account), O_PATH | O_DIRECTORY);
  start.listener = listen_on_control_socket(start.socket_path);
  check(chdir("/"), "change directory");
  umask(0);  // the supervisor states each mode, and the state directory is closed to other users

  const auto [sender, receiver] = make_channel();
  if (!ipc::send(sender.get(), std::move(start))) fail("start the supervisor");
  ipc::execute_with_channel(supervisor.get(), "papc-supervisor", receiver.get());
}

}  // namespace papc
