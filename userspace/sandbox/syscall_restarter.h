// Restarts a trapped call that a signal has interrupted before init received it.
//
// The kernel would fail such a call with EINTR if the signal's handler lacks SA_RESTART, although mkdir and the like
// never fail so. Init therefore traces each process that installs such a handler, until it executes another program or
// a debugger attaches to it. This needs the registers of x86-64, and elsewhere does nothing.
#pragma once

#include <set>

#include "sandbox/seccomp_notification.h"

namespace papc {

// The kernel's internal ERESTARTSYS.
inline constexpr int restart_if_allowed_errno = 512;

class SyscallRestarter {
 public:
  explicit SyscallRestarter(std::string seccomp_program) : seccomp_program_(std::move(seccomp_program)) {}

  // These two let `call` continue. The second is for PTRACE_ATTACH and PTRACE_SEIZE.
  void handle_sigaction(const SeccompNotification& call);
  void handle_ptrace(const std::shared_ptr<const SeccompNotification>& call);
  // Leaves the next interruption of `thread` as it is, unless the thread makes another trapped call first.
  void expect_interruption(pid_t thread) { interrupted_threads_.insert(thread); }
  void record_call(pid_t thread) { interrupted_threads_.erase(thread); }
  // `status` is from waitpid(), for any thread.
  void handle_wait_status(pid_t thread, int status);

 private:
  void restart_trapped_call(pid_t thread);

  std::string seccomp_program_;
  std::set<pid_t> interrupted_threads_;
  // The calls of debuggers, by the thread that each waits for init to detach from.
  std::map<pid_t, std::shared_ptr<const SeccompNotification>> waiting_debuggers_;
};

}  // namespace papc
