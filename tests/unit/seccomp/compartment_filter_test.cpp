#include <fcntl.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <seccomp.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#include <csignal>

#include "base/seccomp_program.h"
#include "seccomp/filters.h"

namespace papc {
namespace {

uint32_t run_filter(const std::string& program, int number, uint64_t first = 0, uint64_t second = 0,
                    uint64_t third = 0) {
  return run_seccomp_program(program, {.nr = number, .arch = seccomp_arch_native(), .args = {first, second, third}});
}

TEST(CompartmentFilter, TrapsNameReadsOnlyIfAsked) {
  for (const bool emulates_changes : {false, true}) {
    for (const int number : {SYS_readlinkat, SYS_getcwd}) {
      EXPECT_EQ(run_filter(compile_compartment_filter(emulates_changes, false), number), SECCOMP_RET_ALLOW);
      EXPECT_EQ(run_filter(compile_compartment_filter(emulates_changes, true), number), SECCOMP_RET_USER_NOTIF);
    }
  }
}

TEST(CompartmentFilter, TrapsByArgument) {
  const std::string program = compile_compartment_filter(true, false);
  EXPECT_EQ(run_filter(program, SYS_openat, 0, 0, O_RDONLY), SECCOMP_RET_ALLOW);
  EXPECT_EQ(run_filter(program, SYS_openat, 0, 0, O_WRONLY), SECCOMP_RET_USER_NOTIF);
  EXPECT_EQ(run_filter(program, SYS_getsockopt, 0, SOL_SOCKET, SO_ERROR), SECCOMP_RET_ALLOW);
  EXPECT_EQ(run_filter(program, SYS_getsockopt, 0, SOL_SOCKET + 1, SO_PEERCRED), SECCOMP_RET_ALLOW);
  EXPECT_EQ(run_filter(program, SYS_getsockopt, 0, SOL_SOCKET, SO_PEERCRED), SECCOMP_RET_USER_NOTIF);
  for (int signal_number = 1; signal_number < NSIG; ++signal_number)
    EXPECT_EQ(run_filter(program, SYS_rt_sigaction, signal_number, 0), SECCOMP_RET_ALLOW);
  for (const uint64_t request :
       {PTRACE_TRACEME, PTRACE_CONT, PTRACE_DETACH, PTRACE_SYSCALL, PTRACE_GETREGSET, PTRACE_LISTEN})
    EXPECT_EQ(run_filter(program, SYS_ptrace, request), SECCOMP_RET_ALLOW);
  for (const uint64_t request : {PTRACE_ATTACH, PTRACE_SEIZE})
    EXPECT_EQ(run_filter(program, SYS_ptrace, request), SECCOMP_RET_USER_NOTIF);
  EXPECT_EQ(run_filter(program, SYS_rt_sigaction, SIGALRM, 8), SECCOMP_RET_USER_NOTIF);
  EXPECT_EQ(run_filter(program, SYS_rt_sigaction, SIGINT, 8), SECCOMP_RET_ALLOW);
  EXPECT_EQ(run_filter(program, SYS_rt_sigaction, NSIG - 1, 8), SECCOMP_RET_ALLOW);
}

TEST(CompartmentFilter, RefusesWithTheKernelsErrors) {
  const std::string program = compile_compartment_filter(true, false);
  EXPECT_EQ(run_filter(program, SYS_sethostname), SECCOMP_RET_ERRNO | EPERM);
  EXPECT_EQ(run_filter(program, SYS_socket, AF_VSOCK, SOCK_STREAM), SECCOMP_RET_ERRNO | EAFNOSUPPORT);
  EXPECT_EQ(run_filter(program, SYS_socket, AF_INET, SOCK_STREAM, IPPROTO_SCTP), SECCOMP_RET_ERRNO | EPROTONOSUPPORT);
  EXPECT_EQ(run_filter(program, SYS_socket, AF_INET, SOCK_STREAM), SECCOMP_RET_ALLOW);
  EXPECT_EQ(run_filter(program, SYS_socket, AF_INET6, SOCK_DGRAM, IPPROTO_UDP), SECCOMP_RET_ALLOW);
}

TEST(CompartmentFilter, HasOnlyInstructionsThatInitCanInterpret) {
  const std::string program = compile_compartment_filter(true, true);
  for (int number = 0; number < 1024; ++number) {
    for (const uint64_t argument : {uint64_t{0}, uint64_t{1}, uint64_t{17}, UINT64_MAX})
      EXPECT_NE(run_filter(program, number, argument, argument, argument), SECCOMP_RET_KILL_PROCESS) << number;
  }
}

}  // namespace
}  // namespace papc
