#include "sandbox/notification_loop.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "base/process.h"
#include "sandbox/blocking_calls.h"
#include "sandbox/process_group_killer.h"
#include "sandbox/syscall_restarter.h"

namespace papc {
namespace {

class NotificationLoop {
 public:
  NotificationLoop(Fd listener, SyscallEmulator emulator, std::string seccomp_program)
      : listener_(std::move(listener)),
        emulator_(std::move(emulator)),
        restarter_(std::move(seccomp_program)),
        blocking_calls_([this](pid_t thread) { restarter_.expect_interruption(thread); }) {
    // SECCOMP_IOCTL_NOTIF_SET_FLAGS: from Linux 6.6, caller and init take turns on one CPU, which is much faster.
    ioctl(listener_.get(), SECCOMP_IOW(4, __u64), 1);
  }

  // Returns the server's exit status.
  int run(pid_t server, int signals) {
    std::vector<pollfd> events{{signals, POLLIN, 0}, {listener_.get(), POLLIN, 0}};
    for (;;) {
      events.resize(2);
      const int timeout = blocking_calls_.prepare_poll(events);
      poll(events.data(), events.size(), timeout);
      blocking_calls_.check_callers();
      if ((events[1].revents & POLLIN) != 0) handle_notification();
      if (events[1].revents == POLLHUP) events[1].fd = -1;  // the last process is exiting, maybe on this CPU
      const int number = events[0].revents != 0 ? next_signal(signals) : 0;
      if (number == 0) continue;
      // It may not have its process group yet.
      if (number != SIGCHLD && kill(-server, number) != 0) kill(server, number);
      int status = 0;
      for (pid_t thread = 0; (thread = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        if (thread == server && !WIFSTOPPED(status)) return shell_status(status);
        restarter_.handle_wait_status(thread, status);
      }
    }
  }

 private:
  void handle_notification() {
    seccomp_notif notification{};
    if (ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &notification) != 0) return;
    const auto thread = static_cast<pid_t>(notification.pid);
    restarter_.record_call(thread);
    const auto call =
        std::make_shared<const SeccompNotification>(listener_.get(), notification, threads_.find_or_create(thread));
    const long result = run_call([&] { return handle_call(call); });
    if (result < 0) call->finish(result);
  }

  // Returns a negative errno with which to finish `call`, or else 0.
  long handle_call(const std::shared_ptr<const SeccompNotification>& call) {
    if (call->number() == SYS_setsid || call->number() == SYS_setpgid) return change_process_group(*call);
    if (call->number() == SYS_rt_sigaction) {
      restarter_.handle_sigaction(*call);
    } else if (call->number() == SYS_ptrace) {
      restarter_.handle_ptrace(call);
    } else if (SyscallEmulator::Outcome outcome = emulator_.perform(call); outcome.rest) {
      blocking_calls_.start_call(call, std::move(outcome.rest));
    } else {
      call->finish(outcome.result);
    }
    return 0;
  }

  // The arguments are plain numbers, which cannot change once read, so the kernel may go on with the call.
  long change_process_group(const SeccompNotification& call) {
    pid_t group = call.process();
    for (size_t i = 0; call.number() == SYS_setpgid && i < 2; ++i) {
      if (const auto named = static_cast<pid_t>(call.argument(i))) group = named;
    }
    if (const int error = group_killer_.add_group(group)) return -error;
    call.let_through();
    return 0;
  }

  Fd listener_;
  SyscallEmulator emulator_;
  CallingThreadCache threads_;
  SyscallRestarter restarter_;
  BlockingCalls blocking_calls_;
  ProcessGroupKiller group_killer_;
};

}  // namespace

int run_notification_loop(Fd listener, SyscallEmulator emulator, std::string seccomp_program, pid_t server,
                          int signals) {
  // It is never destroyed: its threads may be blocked, and it must not kill the groups before ServerExit is sent.
  static auto* const loop = new NotificationLoop(std::move(listener), std::move(emulator), std::move(seccomp_program));
  return loop->run(server, signals);
}

}  // namespace papc
