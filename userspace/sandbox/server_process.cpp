#include "sandbox/server_process.h"

#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cstring>

#include "base/credentials.h"
#include "base/launch_spec.h"
#include "base/process.h"
#include "base/seccomp_program.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "ipc/channel.h"
#include "sandbox/cache_seed.h"

namespace papc {
namespace {

void set_environment(std::vector<std::string>& environment, bool is_labelled) {
  clearenv();
  for (std::string& variable : environment) putenv(variable.data());
  const std::string cache = ipc::cache_mount_point;
  setenv("XDG_CACHE_HOME", cache.c_str(), 1);
  setenv("npm_config_cache", (cache + "/npm").c_str(), 1);
  setenv("npm_config_logs_dir", "/dev/shm/npm-logs", 1);  // an open log in the cache would block every raise
  // uvx makes its tool directory if there is none.
  if (const char* home = getenv("HOME");
      home == nullptr || access((std::string(home) + "/.local/share/uv/tools").c_str(), F_OK) != 0)
    setenv("UV_TOOL_DIR", (cache + "/uv-tools").c_str(), 0);
  if (getenv("TMPDIR") != nullptr) setenv("TMPDIR", "/tmp", 1);
  if (is_labelled) {
    setenv("npm_config_offline", "true", 0);
    setenv("UV_OFFLINE", "1", 0);
  }
}

void set_resource_limits(const std::array<rlimit, RLIM_NLIMITS>& limits) {
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    if (resource == RLIMIT_CORE) continue;
    rlimit limit{};
    getrlimit(resource, &limit);
    const rlimit& requested = limits.at(resource);
    limit = {std::min(requested.rlim_cur, limit.rlim_max), std::min(requested.rlim_max, limit.rlim_max)};
    check(setrlimit(resource, &limit), "set a resource limit");
  }
}

void install_filter(const std::string& program, int to_init) {
  // Once init has received a call, a signal must not restart it, or it would be performed twice.
  const Fd listener(
      install_seccomp_program(program, SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV));
  if (!send_message(to_init, '\0', std::array{listener.get()})) fail("reach the compartment's init");
}

void set_terminal(const Fd& terminal) {
  check(ioctl(terminal.get(), TIOCSCTTY, 0), "set the terminal");
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) check(dup2(terminal.get(), stream), "set the terminal");
}

}  // namespace

void run_server(const ipc::StartInit& config, int to_init) {
  set_resource_limits(config.resource_limits);
  drop_capabilities();
  reset_signal_actions();
  install_filter(config.seccomp_program, to_init);
  check(setsid(), "start a session");
  const auto start = ipc::receive<ipc::StartServer>(config.server_channel.get());
  if (!start) throw Error("the supervisor sent no command");
  LaunchSpec spec = LaunchSpec::read(start->spec.get());
  umask(spec.umask);
  // A is_labelled compartment cannot reach a package registry, so its cache starts as a copy of the clean one.
  if (config.is_labelled) seed_cache(ipc::clean_cache_mount_point, ipc::cache_mount_point);
  if (start->terminal) set_terminal(start->terminal);
  if (start->merge_output) check(dup2(STDOUT_FILENO, STDERR_FILENO), "set a standard stream");
  set_environment(spec.environment, config.is_labelled);
  // A caller can be in a directory that it could not enter by name, as after `sudo -u`.
  if (chdir(spec.directory.c_str()) != 0) {
    const std::string cause = std::strerror(errno);
    write_all(STDERR_FILENO,
              "papc: starting in /, since " + printable(spec.directory) + " cannot be entered: " + cause + "\n");
  }

  execute(std::move(spec.command));
}

}  // namespace papc
