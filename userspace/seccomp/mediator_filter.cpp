// The mediator can use its store and the descriptors that it is given. It cannot create or connect a socket, start a
// process, map executable memory, or call bpf().
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "seccomp/filter_builder.h"
#include "seccomp/filters.h"

namespace papc {

std::string compile_mediator_filter() {
  FilterBuilder filter;
  for (const char* names : {
           // Descriptors
           "read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 fcntl pipe2 eventfd2 memfd_create",
           "accept4 recvmsg recvfrom sendmsg sendto shutdown getsockopt",
           "epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 poll ppoll",
           // The store
           "open openat stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 getdents64",
           "getcwd readlink readlinkat mkdir mkdirat rename renameat renameat2 unlink unlinkat fchmod",
           "fsync fdatasync ftruncate fallocate flock sync_file_range",
           // Memory, threads and time
           "brk munmap mremap madvise futex rseq set_robust_list sched_yield sched_getaffinity getrandom sysinfo",
           "clock_gettime clock_getres gettimeofday nanosleep clock_nanosleep restart_syscall getrusage",
           "rt_sigaction rt_sigprocmask rt_sigreturn tgkill sigaltstack exit exit_group getpid gettid getuid geteuid",
       }) {
    filter.add_rule(SCMP_ACT_ALLOW, names);
  }
  filter.add_rule(SCMP_ACT_ALLOW, "mmap mprotect", {match_masked(2, PROT_EXEC, 0)});
  filter.add_rule(SCMP_ACT_ALLOW, "clone", {match_masked(0, CLONE_THREAD | CLONE_NEWNET, CLONE_THREAD)});
  filter.add_rule(SCMP_ACT_ALLOW, "prlimit64", {match_int(0, 0), {2, SCMP_CMP_EQ, 0, 0}});
  filter.add_rule(SCMP_ACT_ALLOW, "prctl", {match_int(0, PR_SET_NAME)});
  for (const unsigned request : {FIONREAD, TIOCOUTQ, TIOCSWINSZ, TCGETS})
    filter.add_rule(SCMP_ACT_ALLOW, "ioctl", {match_int(1, request)});
  return filter.compile_program();
}

}  // namespace papc
