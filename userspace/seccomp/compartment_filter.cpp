// Every system call of a compartment is allowed, trapped or refused by name. One with no name here is refused.
#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "seccomp/filter_builder.h"
#include "seccomp/filters.h"
#include "seccomp/syscall_table.h"

namespace papc {
namespace {

constexpr std::array<unsigned long, 38> harmless_ioctls{
    // Terminals: only the compartment's own can be open.
    TCGETS, TCSETS, TCSETSW, TCSETSF, TCGETS2, TCSETS2, TCSETSW2, TCSETSF2, TCFLSH, TCSBRK, TCXONC, TIOCGWINSZ,
    TIOCSWINSZ, TIOCGPGRP, TIOCSPGRP, TIOCGSID, TIOCSCTTY, TIOCNOTTY, TIOCGPTN, TIOCSPTLCK, TIOCGPTPEER, TIOCPKT,
    // Any descriptor.
    TIOCOUTQ, FIONREAD, FIONBIO, FIOASYNC, FIOCLEX, FIONCLEX,
    // Reading the network interfaces.
    SIOCGIFCONF, SIOCGIFFLAGS, SIOCGIFINDEX, SIOCGIFNAME, SIOCGIFADDR, SIOCGIFNETMASK, SIOCGIFBRDADDR, SIOCGIFHWADDR,
    SIOCGIFMTU, SIOCATMARK};

uint32_t get_action(Treatment treatment, bool emulates_changes, bool traps_name_reads) {
  if (treatment == Treatment::privileged) return SCMP_ACT_ERRNO(EPERM);
  const bool is_trapped = treatment == Treatment::trapped || (treatment == Treatment::mediated && emulates_changes) ||
                          (treatment == Treatment::name_read && traps_name_reads);
  return is_trapped ? SCMP_ACT_NOTIFY : SCMP_ACT_ALLOW;
}

// An open for reading is checked by the engine, and one with O_PATH grants nothing.
void add_opens(FilterBuilder& filter, bool emulates_changes) {
  for (const auto& [name, flags] : {std::pair{"open", 1U}, {"openat", 2U}}) {
    if (!emulates_changes) {
      filter.add_rule(SCMP_ACT_ALLOW, name);
      continue;
    }
    filter.add_rule(SCMP_ACT_ALLOW, name, {match_masked(flags, O_ACCMODE | O_CREAT | O_TRUNC, 0)});
    filter.add_rule(SCMP_ACT_ALLOW, name, {match_masked(flags, O_PATH, O_PATH)});
    for (const unsigned flag : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC})
      filter.add_rule(SCMP_ACT_NOTIFY, name, {match_masked(flags, flag | O_PATH, flag)});
  }
}

// With a buffer size of 0, these return only a size, as stat does.
void add_xattr_reads(FilterBuilder& filter) {
  for (const auto& [name, size_index] :
       {std::pair{"getxattr", 3U}, {"lgetxattr", 3U}, {"listxattr", 2U}, {"llistxattr", 2U}}) {
    filter.add_rule(SCMP_ACT_ALLOW, name, {{size_index, SCMP_CMP_EQ, 0, 0}});
    filter.add_rule(SCMP_ACT_NOTIFY, name, {{size_index, SCMP_CMP_NE, 0, 0}});
  }
}

// A Unix datagram socket names its peer in each message, where no engine can check it. So there are none, and init
// makes a pair of them from sockets that also keep messages apart, and can reach only each other.
void add_sockets(FilterBuilder& filter) {
  const auto match_type = [](unsigned type) { return match_masked(1, 0xf, type); };
  for (const unsigned type : {SOCK_STREAM, SOCK_SEQPACKET}) {
    for (const char* name : {"socket", "socketpair"})
      filter.add_rule(SCMP_ACT_ALLOW, name, {match_int(0, AF_UNIX), match_type(type)});
  }
  filter.add_rule(SCMP_ACT_NOTIFY, "socketpair", {match_int(0, AF_UNIX), match_type(SOCK_DGRAM)});
  for (const unsigned family : {AF_INET, AF_INET6}) {
    for (const auto& [type, protocol] : {std::pair{SOCK_STREAM, IPPROTO_TCP}, {SOCK_DGRAM, IPPROTO_UDP}}) {
      filter.add_rule(SCMP_ACT_ALLOW, "socket", {match_int(0, family), match_type(type), match_int(2, protocol)});
      filter.add_rule(SCMP_ACT_ALLOW, "socket", {match_int(0, family), match_type(type), match_int(2, 0)});
    }
  }
  // Without CAP_NET_ADMIN this reaches only the kernel, and only to read.
  filter.add_rule(SCMP_ACT_ALLOW, "socket", {match_int(0, AF_NETLINK), match_int(2, NETLINK_ROUTE)});
}

// Programs fall back from these errors, which a kernel that lacks the family or the protocol gives.
void add_unsupported_sockets(FilterBuilder& filter) {
  for (unsigned family = 0; family < AF_MAX; ++family) {
    if (family != AF_UNIX && family != AF_INET && family != AF_INET6 && family != AF_NETLINK)
      filter.add_rule(SCMP_ACT_ERRNO(EAFNOSUPPORT), "socket", {match_int(0, family)});
  }
  const auto refuse_protocol = [&](unsigned family, unsigned protocol) {
    filter.add_rule(SCMP_ACT_ERRNO(EPROTONOSUPPORT), "socket", {match_int(0, family), match_int(2, protocol)});
  };
  for (unsigned protocol = NETLINK_ROUTE + 1; protocol < MAX_LINKS; ++protocol) refuse_protocol(AF_NETLINK, protocol);
  for (const unsigned protocol : {IPPROTO_SCTP, IPPROTO_UDPLITE, IPPROTO_MPTCP}) {
    for (const unsigned family : {AF_INET, AF_INET6}) refuse_protocol(family, protocol);
  }
}

// See SyscallRestarter. Nothing that is enforced depends on these traps.
void add_signal_calls(FilterBuilder& filter, bool is_trapped) {
  if (!is_trapped) return filter.add_rule(SCMP_ACT_ALLOW, "rt_sigaction ptrace");
  constexpr std::array recurring_signals{SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD, SIGVTALRM, SIGPROF, SIGWINCH, SIGIO};
  filter.add_rule(SCMP_ACT_ALLOW, "rt_sigaction", {{0, SCMP_CMP_GT, SIGIO, 0}});
  for (unsigned number = 0; number <= SIGIO; ++number) {
    const scmp_arg_cmp is_signal{0, SCMP_CMP_EQ, number, 0};
    const uint32_t action = std::ranges::contains(recurring_signals, number) ? SCMP_ACT_NOTIFY : SCMP_ACT_ALLOW;
    filter.add_rule(SCMP_ACT_ALLOW, "rt_sigaction", {is_signal, {1, SCMP_CMP_EQ, 0, 0}});
    filter.add_rule(action, "rt_sigaction", {is_signal, {1, SCMP_CMP_NE, 0, 0}});
  }
  // The requests are numbered in two ranges.
  filter.add_rule(SCMP_ACT_ALLOW, "ptrace", {{0, SCMP_CMP_LT, PTRACE_ATTACH, 0}});
  filter.add_rule(SCMP_ACT_ALLOW, "ptrace", {{0, SCMP_CMP_GT, PTRACE_SEIZE, 0}});
  const auto add_requests = [&](uint64_t first, uint64_t last) {
    for (uint64_t request = first; request <= last; ++request) {
      const bool is_attach = request == PTRACE_ATTACH || request == PTRACE_SEIZE;
      filter.add_rule(is_attach ? SCMP_ACT_NOTIFY : SCMP_ACT_ALLOW, "ptrace", {{0, SCMP_CMP_EQ, request, 0}});
    }
  };
  constexpr uint64_t last_architecture_request = 34;
  add_requests(PTRACE_ATTACH, last_architecture_request);
  add_requests(PTRACE_SETOPTIONS, PTRACE_SEIZE);
}

void add_socket_options(FilterBuilder& filter, bool emulates_changes) {
  if (!emulates_changes) return filter.add_rule(SCMP_ACT_ALLOW, "getsockopt");
  const scmp_arg_cmp is_socket_level{1, SCMP_CMP_EQ, SOL_SOCKET, 0};
  filter.add_rule(SCMP_ACT_ALLOW, "getsockopt", {{1, SCMP_CMP_NE, SOL_SOCKET, 0}});
  filter.add_rule(SCMP_ACT_ALLOW, "getsockopt", {is_socket_level, {2, SCMP_CMP_NE, SO_PEERCRED, 0}});
  filter.add_rule(SCMP_ACT_NOTIFY, "getsockopt", {is_socket_level, {2, SCMP_CMP_EQ, SO_PEERCRED, 0}});
}

// The core limit stays at 1, the one value that also stops a piped core handler. Setting it succeeds, to no effect.
void add_limits(FilterBuilder& filter) {
  for (unsigned resource = 0; resource < RLIM_NLIMITS; ++resource) {
    if (resource == RLIMIT_CORE) continue;
    filter.add_rule(SCMP_ACT_ALLOW, "setrlimit", {match_int(0, resource)});
    filter.add_rule(SCMP_ACT_ALLOW, "prlimit64", {match_int(1, resource)});
  }
  filter.add_rule(SCMP_ACT_ERRNO(0), "setrlimit", {match_int(0, RLIMIT_CORE)});
  filter.add_rule(SCMP_ACT_ERRNO(0), "prlimit64", {match_int(1, RLIMIT_CORE), {2, SCMP_CMP_NE, 0, 0}});
  filter.add_rule(SCMP_ACT_ALLOW, "prlimit64", {match_int(1, RLIMIT_CORE), {2, SCMP_CMP_EQ, 0, 0}});
}

}  // namespace

std::string compile_compartment_filter(bool emulates_changes, bool traps_name_reads) {
  FilterBuilder filter;
  for (const SyscallRow& row : syscall_table) {
    if (row.treatment == Treatment::refused || row.treatment == Treatment::by_argument) continue;
    filter.add_rule(get_action(row.treatment, emulates_changes, traps_name_reads), row.names);
  }
  add_opens(filter, emulates_changes);
  add_xattr_reads(filter);
  add_sockets(filter);
  add_unsupported_sockets(filter);
  add_socket_options(filter, emulates_changes);
  add_signal_calls(filter, emulates_changes || traps_name_reads);
  add_limits(filter);
  for (const auto request : harmless_ioctls) filter.add_rule(SCMP_ACT_ALLOW, "ioctl", {match_int(1, request)});
  constexpr uint64_t namespaces =
      CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;
  filter.add_rule(SCMP_ACT_ALLOW, "clone", {match_masked(0, namespaces, 0)});
  filter.add_rule(SCMP_ACT_ALLOW, "unshare", {match_masked(0, namespaces | CLONE_NEWTIME, 0)});
  return filter.compile_program();
}

}  // namespace papc
