#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/seccomp_program.h"
#include "seccomp/filters.h"

namespace papc {
namespace {

// Returns the errno of the system call `number` in a child, or 0. The arguments make each call harmless.
int get_syscall_error(bool is_filtered, long number, long first = -1, long second = 0, long third = 0) {
  const std::string program = compile_mediator_filter();
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (is_filtered) install_seccomp_program(program, 0);
    syscall(SYS_exit_group, syscall(number, first, second, third, 0, 0, 0) < 0 ? errno : 0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WEXITSTATUS(status);
}

TEST(MediatorFilter, RefusesSocketsProcessesAndBpf) {
  for (const long number : {SYS_socket, SYS_socketpair, SYS_connect, SYS_bind, SYS_execve, SYS_execveat, SYS_bpf,
                            SYS_ptrace, SYS_setns, SYS_chroot, SYS_clone3}) {
    EXPECT_EQ(get_syscall_error(true, number), ENOSYS) << number;
    EXPECT_NE(get_syscall_error(false, number), ENOSYS) << number;
  }
  EXPECT_EQ(get_syscall_error(true, SYS_clone, SIGCHLD), ENOSYS);
  EXPECT_EQ(get_syscall_error(true, SYS_mprotect, 0, 0, PROT_READ | PROT_EXEC), ENOSYS);
}

TEST(MediatorFilter, AllowsItsOwnDescriptors) {
  for (const long number : {SYS_read, SYS_accept4, SYS_fdatasync}) EXPECT_EQ(get_syscall_error(true, number), EBADF);
}

}  // namespace
}  // namespace papc
