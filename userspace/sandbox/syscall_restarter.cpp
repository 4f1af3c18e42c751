#include "sandbox/syscall_restarter.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <csignal>

#include "base/directory.h"
#include "base/seccomp_program.h"
#include "base/text.h"

namespace papc {

#ifdef __x86_64__

void SyscallRestarter::handle_sigaction(const SeccompNotification& call) {
  struct {
    uint64_t handler;
    uint64_t flags;
  } action{};
  call.read(call.argument(1), std::as_writable_bytes(std::span(&action, 1)));
  const auto trace_thread = [](pid_t thread) {
    return ptrace(PTRACE_SEIZE, thread, 0, PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC) == 0;
  };
  const bool has_handler = action.handler > reinterpret_cast<uint64_t>(SIG_IGN);
  if (has_handler && (action.flags & SA_RESTART) == 0 && trace_thread(call.get_thread().get_id())) {
    const Fd tasks = open_subdirectory(call.get_thread().get_directory(), "task");
    for (const std::string& name : list_directory(tasks.get()).value_or({}))
      trace_thread(static_cast<pid_t>(to_number(name)));
  }
  call.let_through();
}

void SyscallRestarter::restart_trapped_call(pid_t thread) {
  constexpr long restart_always_errno = 513;  // ERESTARTNOINTR
  user_regs_struct registers{};
  if (ptrace(PTRACE_GETREGS, thread, 0, &registers) != 0 ||
      static_cast<long>(registers.rax) != -restart_if_allowed_errno || interrupted_threads_.erase(thread) != 0)
    return;
  const seccomp_data call{
      .nr = static_cast<int>(registers.orig_rax),
      .arch = AUDIT_ARCH_X86_64,
      .args = {registers.rdi, registers.rsi, registers.rdx, registers.r10, registers.r8, registers.r9}};
  if (run_seccomp_program(seccomp_program_, call) != SECCOMP_RET_USER_NOTIF) return;
  registers.rax = -restart_always_errno;
  ptrace(PTRACE_SETREGS, thread, 0, &registers);
}

#else

void SyscallRestarter::handle_sigaction(const SeccompNotification& call) { call.let_through(); }
void SyscallRestarter::restart_trapped_call(pid_t /*thread*/) {}

#endif

// PTRACE_INTERRUPT succeeds only on a thread that init traces.
void SyscallRestarter::handle_ptrace(const std::shared_ptr<const SeccompNotification>& call) {
  const auto target = static_cast<pid_t>(call->argument(1));
  if (target == call->get_thread().get_id() || ptrace(PTRACE_INTERRUPT, target, 0, 0) != 0 ||
      !waiting_debuggers_.try_emplace(target, call).second)
    call->let_through();
}

void SyscallRestarter::handle_wait_status(pid_t thread, int status) {
  const auto debugger = waiting_debuggers_.extract(thread);
  if (WIFSTOPPED(status)) {
    const int event = status >> 16;
    const long signal_number = event == 0 ? WSTOPSIG(status) : 0;
    const bool is_group_stop = event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    if (event == 0) restart_trapped_call(thread);
    const auto request = debugger || event == PTRACE_EVENT_EXEC ? PTRACE_DETACH
                         : is_group_stop                        ? PTRACE_LISTEN
                                                                : PTRACE_CONT;
    ptrace(request, thread, 0, signal_number);
  } else {
    interrupted_threads_.erase(thread);
  }
  if (debugger) debugger.mapped()->let_through();
}

}  // namespace papc
