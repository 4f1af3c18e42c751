#include "supervisor/init_process.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>

#include "base/unix_socket.h"
#include "ipc/channel.h"
#include "ipc/init_messages.h"
#include "seccomp_programs.h"

namespace papc {
namespace {

// A piped core handler ignores a limit of 0, and takes 1 to mean no dump.
void disable_core_dumps() {
  constexpr rlimit one{1, 1};
  if (setrlimit(RLIMIT_CORE, &one) != 0 && read_file("/proc/sys/kernel/core_pattern").starts_with('|')) {
    throw Error("core dumps go to a handler, and the daemon's hard core limit of 0 keeps it from turning them off",
                "Start the daemon with a core limit above 0");
  }
}

[[noreturn]] void execute_init(const LaunchRequest& request, const MountConfig& mounts,
                               const std::array<Fd, 3>& streams, int executable, int channel) {
  try {
    for (int stream = 0; stream < 3; ++stream) check(dup2(streams.at(stream).get(), stream), "set a standard stream");
    close_all_except({executable, channel});
    initialize_own_mounts(mounts);
    check(setsid(), "start a session");
    check(chdir("/"), "change directory");
    disable_core_dumps();
    check(setpriority(PRIO_PROCESS, 0, request.process.nice), "set the caller's nice value");
    drop_privileges(request.caller.account, CAP_SYS_PTRACE);
    ipc::execute_with_channel(executable, "papc-init", channel);
  } catch (const std::exception& error) {
    ipc::send(channel, ipc::InitStatus{error.what()});
  }
  _exit(1);
}

// Returns a socket that has `fds` in flight, which keeps them open.
Fd pin_descriptors(std::span<const int> fds) {
  auto [sender, holder] = make_channel();
  if (!send_message(sender.get(), '\0', fds)) fail("pass the engine to a compartment");
  return std::move(holder);
}

void send_start_message(Compartment& compartment, const SupervisorContext& context, Engine& engine) {
  // See ProcessGroupKiller for why the engine's descriptors are two sockets deep.
  ipc::StartInit start{
      .pinned_engine = pin_descriptors(std::array{pin_descriptors(engine.list_enforcing_fds(compartment)).get()}),
      .host_root = context.engine_provider.emulates_changes() ? open_file("/", O_PATH) : Fd(),
      .seccomp_program =
          get_compartment_filter(context.engine_provider.emulates_changes(), compartment.traps_name_reads),
      .resource_limits = compartment.request->process.resource_limits,
      .is_labelled = !compartment.initial_label.empty()};
  std::tie(compartment.server_channel, start.server_channel) = make_channel();
  // If this fails, wait_for_init() reports the cause.
  ipc::send(compartment.init_channel.get(), std::move(start));
}

}  // namespace

void spawn_init(Compartment& compartment, const MountConfig& mounts, const SupervisorContext& context, Engine& engine) {
  const Account& account = compartment.request->caller.account;
  std::array<Fd, 3> streams;
  for (int stream = 0; stream < 3; ++stream) {
    Pipe pipe = make_pipe();
    // The server may reopen its streams through /dev/stdout and the like.
    check(fchown(pipe.reader.get(), account.uid, account.gid), "set the owner of the caller's pipes");
    streams.at(stream) = std::move(stream == STDIN_FILENO ? pipe.reader : pipe.writer);
    compartment.stream_ends.at(stream) = std::move(stream == STDIN_FILENO ? pipe.writer : pipe.reader);
    set_nonblocking(compartment.stream_ends.at(stream).get());
  }
  Fd channel;
  std::tie(compartment.init_channel, channel) = make_channel();
  compartment.init_pid =
      fork_into(compartment.cgroup, CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC, compartment.init_pidfd);
  if (compartment.init_pid == 0)
    execute_init(*compartment.request, mounts, streams, context.init_executable, channel.get());
  send_start_message(compartment, context, engine);
  compartment.stderr_writer = std::move(streams[STDERR_FILENO]);
}

void wait_for_init(const Compartment& compartment) {
  const auto status = ipc::receive<ipc::InitStatus>(compartment.init_channel.get());
  if (!status) throw Error("papc-init exited as it was starting");
  if (!status->error.empty()) throw Error(status->error);
}

void resume_init(const Compartment& compartment) {
  if (!ipc::send(compartment.init_channel.get(), ipc::ResumeInit{compartment.mounts.value().get_private_devices()}))
    fail("start a compartment");
}

}  // namespace papc
