// A row for every system call of x86-64 and arm64. A call that has none is refused.
#pragma once

#include <array>

namespace papc {

enum class Treatment {
  harmless,     // allowed: it reaches nothing outside the compartment, or only what an open has already granted
  mediated,     // an engine or the network programs decide
  trapped,      // init handles it, on every engine
  name_read,    // trapped if a link or a path can hold labelled data, and otherwise harmless
  by_argument,  // one of those, or refused, by the rules in compartment_filter.cpp
  privileged,   // EPERM
  refused,      // ENOSYS, as on an older kernel, which runtimes fall back from
};

struct SyscallRow {
  Treatment treatment;
  const char* why;
  const char* names;
};

inline constexpr std::array syscall_table{
    SyscallRow{
        Treatment::harmless, "uses a descriptor that an open has granted",
        "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range dup dup2 "
        "dup3 "
        "fcntl flock fsync fdatasync sync syncfs sync_file_range ftruncate fallocate fadvise64 readahead getdents "
        "getdents64 fchdir fgetxattr flistxattr copy_file_range tee"},
    SyscallRow{Treatment::harmless, "tells only of a name that is already known",
               "stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 chdir"},
    SyscallRow{Treatment::harmless, "is the open gate's to decide", "execve execveat"},
    SyscallRow{
        Treatment::harmless, "concerns the process's own memory",
        "mmap munmap mremap mprotect madvise msync mincore brk mlock mlock2 munlock mlockall munlockall membarrier "
        "mbind get_mempolicy set_mempolicy pkey_alloc pkey_free pkey_mprotect map_shadow_stack memfd_create"},
    SyscallRow{
        Treatment::harmless, "stays in the compartment's PID namespace",
        "fork vfork exit exit_group wait4 waitid kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_open "
        "pidfd_send_signal process_vm_readv process_vm_writev getpid getppid gettid getpgid getpgrp getsid "
        "getpriority setpriority ioprio_get ioprio_set sched_yield sched_getaffinity sched_setaffinity sched_getparam "
        "sched_setparam sched_getscheduler sched_setscheduler sched_getattr sched_setattr sched_get_priority_max "
        "sched_get_priority_min sched_rr_get_interval"},
    SyscallRow{
        Treatment::harmless, "stays in the compartment's IPC namespace",
        "pipe pipe2 eventfd eventfd2 shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv "
        "msgctl mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr"},
    SyscallRow{
        Treatment::harmless, "sets the process's own state, with no capability to use",
        "rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack signalfd "
        "signalfd4 restart_syscall prctl arch_prctl personality seccomp umask set_tid_address set_robust_list "
        "get_robust_list rseq getuid geteuid getgid getegid getgroups getresuid getresgid setuid setgid setreuid "
        "setregid setresuid setresgid setfsuid setfsgid setgroups capget capset getrlimit getrusage times"},
    SyscallRow{
        Treatment::harmless, "waits, or reads the clock or facts of the host",
        "futex futex_waitv poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait "
        "epoll_pwait2 pause nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time alarm getitimer "
        "setitimer timer_create timer_settime timer_gettime timer_getoverrun timer_delete timerfd_create "
        "timerfd_settime timerfd_gettime inotify_init inotify_init1 inotify_rm_watch uname sysinfo getcpu getrandom"},
    SyscallRow{Treatment::harmless, "is judged packet by packet",
               "listen accept accept4 shutdown getsockname getpeername setsockopt sendto recvfrom sendmsg recvmsg "
               "sendmmsg recvmmsg"},
    SyscallRow{
        Treatment::mediated, "changes a file",
        "creat mkdir mkdirat mknod mknodat symlink symlinkat unlink unlinkat rmdir rename renameat renameat2 link "
        "linkat truncate chmod fchmod fchmodat chown lchown fchown fchownat utimensat setxattr lsetxattr "
        "fsetxattr removexattr lremovexattr fremovexattr"},
    SyscallRow{Treatment::mediated, "reads names with no open", "inotify_add_watch"},
    SyscallRow{Treatment::name_read, "can tell the present name of a file that was never opened",
               "readlink readlinkat getcwd"},
    SyscallRow{Treatment::mediated, "names a peer", "connect bind"},
    SyscallRow{Treatment::trapped, "makes a process group, which needs a lifeline", "setsid setpgid"},
    SyscallRow{Treatment::by_argument, "is mediated if it can write, and else is the open gate's to decide",
               "open openat"},
    SyscallRow{Treatment::by_argument, "is allowed for the protocols that are judged", "socket socketpair"},
    SyscallRow{Treatment::by_argument, "is allowed for terminals, and for requests that only read", "ioctl"},
    SyscallRow{Treatment::by_argument, "is allowed, but leaves core dumps off", "setrlimit prlimit64"},
    SyscallRow{Treatment::by_argument, "is harmless, and init watches it to restart calls that signals interrupt",
               "rt_sigaction ptrace"},
    SyscallRow{Treatment::by_argument, "is harmless, and init corrects the pid of a connection that it made",
               "getsockopt"},
    SyscallRow{Treatment::by_argument, "is allowed with no new namespace", "clone unshare"},
    SyscallRow{Treatment::by_argument, "reads data with no open, so is trapped unless it only asks for a size",
               "getxattr lgetxattr listxattr llistxattr"},
    SyscallRow{Treatment::trapped, "would queue a file's pages, which can be filled after the decision",
               "splice sendfile"},
    SyscallRow{Treatment::refused, "would queue the process's pages, likewise", "vmsplice"},
    SyscallRow{
        Treatment::refused, "does I/O outside the filter",
        "io_uring_setup io_uring_enter io_uring_register io_setup io_submit io_getevents io_pgetevents io_cancel "
        "io_destroy"},
    SyscallRow{Treatment::refused, "keeps its flags in memory, where the filter cannot see them", "openat2 clone3"},
    SyscallRow{Treatment::refused, "has a newer or older form that is mediated", "utime utimes futimesat fchmodat2"},
    SyscallRow{Treatment::refused, "would change what paths mean",
               "mount umount2 pivot_root chroot setns fsopen fsconfig fsmount fspick open_tree move_mount "
               "mount_setattr open_tree_attr"},
    SyscallRow{Treatment::refused, "reaches a file with no path",
               "name_to_handle_at open_by_handle_at fanotify_init fanotify_mark"},
    SyscallRow{Treatment::refused, "stores data outside the compartment", "add_key request_key keyctl"},
    SyscallRow{Treatment::refused, "would not bind the calls that init performs",
               "landlock_create_ruleset landlock_add_rule landlock_restrict_self"},
    SyscallRow{Treatment::refused, "watches or stalls the kernel", "bpf perf_event_open userfaultfd syslog"},
    SyscallRow{Treatment::refused, "stores attributes with no open, and has an older form to fall back to",
               "getxattrat listxattrat setxattrat removexattrat file_getattr file_setattr"},
    SyscallRow{Treatment::privileged, "needs a capability, which no compartment has",
               "acct adjtimex clock_adjtime clock_settime settimeofday sethostname setdomainname reboot kexec_load "
               "kexec_file_load init_module finit_module delete_module swapon swapoff ioperm iopl vhangup"},
    SyscallRow{Treatment::refused, "tells of the host's mounts, namespaces or caches",
               "statmount listmount listns cachestat quotactl quotactl_fd ustat sysfs"},
    SyscallRow{Treatment::refused, "would change or tell a security module's view of the process",
               "lsm_get_self_attr lsm_set_self_attr lsm_list_modules"},
    SyscallRow{Treatment::refused, "is for debuggers and supervisors, which have ptrace",
               "kcmp pidfd_getfd process_madvise process_mrelease uprobe uretprobe"},
    SyscallRow{Treatment::refused, "is optional, and runtimes do without it",
               "memfd_secret mseal migrate_pages move_pages set_mempolicy_home_node remap_file_pages futex_wait "
               "futex_wake futex_requeue rseq_slice_yield"},
    SyscallRow{Treatment::refused, "serves only 32-bit and a.out programs",
               "modify_ldt get_thread_area set_thread_area uselib"},
    SyscallRow{Treatment::refused, "has a number and no longer any code",
               "_sysctl afs_syscall create_module epoll_ctl_old epoll_wait_old get_kernel_syms getpmsg putpmsg "
               "lookup_dcookie nfsservctl query_module security tuxcall vserver"},
};

}  // namespace papc
