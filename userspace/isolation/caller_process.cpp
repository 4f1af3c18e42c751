#include "isolation/caller_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <poll.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/directory.h"
#include "base/error.h"
#include "base/text.h"
#include "isolation/socket_diag.h"

namespace papc {
namespace {

constexpr int peer_pidfd_option = 77;  // SO_PEERPIDFD, from Linux 6.5

std::vector<gid_t> get_peer_groups(int connection) {
  socklen_t size = 0;
  getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);
  std::vector<gid_t> groups(size / sizeof(gid_t));
  check(getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size), "read the caller's groups");
  return groups;
}

ucred get_peer_credentials(int connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  check(getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size), "read the caller's credentials");
  return peer;
}

// prlimit() on another user's process needs a capability that the daemon may lack.
std::array<rlimit, RLIM_NLIMITS> read_resource_limits(const std::string& process_directory) {
  constexpr size_t soft_column = 26;
  constexpr size_t hard_column = 47;
  const auto value = [](std::string_view text) { return text.starts_with('u') ? RLIM_INFINITY : to_number(text); };
  const std::string text = read_file(process_directory + "/limits");
  const auto lines = split(text, '\n');
  std::array<rlimit, RLIM_NLIMITS> limits{};
  for (size_t i = 0; i < limits.size(); ++i) {
    limits[i] = {value(lines.at(i + 1).substr(soft_column)), value(lines.at(i + 1).substr(hard_column))};
  }
  return limits;
}

// Returns "" if the kernel does not run AppArmor.
std::string read_apparmor_profile(const std::string& process_directory) {
  const Fd file(open((process_directory + "/attr/apparmor/current").c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 1024> name{};
  const ssize_t size = file ? read(file.get(), name.data(), name.size() - 1) : -1;
  if (size < 0 && errno != ENOENT && errno != EINVAL) fail("read the caller's AppArmor profile");
  return name.data();
}

void require_no_sandbox(const std::string& process_directory, uid_t uid) {
  const auto refuse = [](const std::string& what) {
    throw Error("the caller has " + what + " of its own, and a server started for it would be outside that",
                "Run the client outside its sandbox, or run a daemon inside it");
  };
  for (const std::string kind : {"mnt", "net", "pid", "user"}) {
    const std::string name = "/ns/" + kind;
    if (read_link(AT_FDCWD, process_directory + name) != read_link(AT_FDCWD, "/proc/self" + name))
      refuse("a " + kind + " namespace");
  }
  if (read_link(AT_FDCWD, process_directory + "/root") != "/") refuse("a root directory");
  const std::string status = read_file(process_directory + "/status");
  if (to_number(field_of(status, "Uid:")) != uid) refuse("a real user id");
  static const uint64_t own_filters = to_number(field_of(read_file("/proc/self/status"), "Seccomp_filters:"));
  if (to_number(field_of(status, "Seccomp_filters:")) > own_filters) refuse("a seccomp filter");
  const std::string profile = read_apparmor_profile(process_directory);
  if (profile.ends_with("(enforce)\n") && profile != read_apparmor_profile("/proc/self")) refuse("an AppArmor profile");
}

// Whether the process has the other end of `connection` open.
bool has_peer_socket(const std::string& process_directory, int connection) {
  struct stat status{};
  check(fstat(connection, &status), "examine the caller's connection");
  const unix_diag_req request{.sdiag_family = AF_UNIX,
                              .udiag_ino = static_cast<uint32_t>(status.st_ino),
                              .udiag_show = UDIAG_SHOW_PEER,
                              .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  const auto responses = send_diag_request(SOCK_DIAG_BY_FAMILY, NLM_F_ACK, std::as_bytes(std::span(&request, 1)));
  if (!responses) fail("find the caller's socket with unix_diag, which Linux before 6.5 needs", responses.error());
  struct {
    unix_diag_msg socket;
    nlattr attribute;
    uint32_t peer_inode;
  } response{};
  responses->at(0).copy(reinterpret_cast<char*>(&response), sizeof response);
  if (response.attribute.nla_type != UNIX_DIAG_PEER) return false;
  const std::string expected_link = fmt::format("socket:[{}]", response.peer_inode);
  const Fd descriptors = open_subdirectory(AT_FDCWD, process_directory + "/fd");
  const auto numbers = descriptors ? list_directory(descriptors.get()) : std::unexpected(errno);
  if (!numbers) fail("list the caller's descriptors", numbers.error());
  return std::ranges::any_of(
      *numbers, [&](const std::string& number) { return read_link(descriptors.get(), number) == expected_link; });
}

// SO_PEERCRED keeps a process id after that process has exited and the id has been reused. If this returns true,
// `process_directory` has been that of the connection's process since it was opened.
bool is_peer_process(const std::string& process_directory, int connection) {
  int pidfd = -1;
  socklen_t size = sizeof pidfd;
  if (getsockopt(connection, SOL_SOCKET, peer_pidfd_option, &pidfd, &size) != 0)
    return errno == ENOPROTOOPT && has_peer_socket(process_directory, connection);
  const Fd process(pidfd);
  pollfd exited{process.get(), POLLIN, 0};
  return poll(&exited, 1, 0) == 0;
}

}  // namespace

uid_t get_peer_uid(int connection) { return get_peer_credentials(connection).uid; }

Caller identify_caller(int connection) {
  // A launch asks twice about one connection, and NSS can take a tenth of its time. The kernel reuses no cookie.
  static uint64_t last_cookie = 0;
  static Caller caller;
  uint64_t cookie = 0;
  socklen_t size = sizeof cookie;
  check(getsockopt(connection, SOL_SOCKET, SO_COOKIE, &cookie, &size), "identify a connection");
  if (cookie == last_cookie) return caller;
  const ucred peer = get_peer_credentials(connection);
  caller = {.account = {peer.uid, peer.gid, get_peer_groups(connection)}, .pid = peer.pid};
  if (const passwd* user = getpwuid(peer.uid)) {
    caller.name = user->pw_name;
    caller.home = (std::filesystem::path(user->pw_dir) / "x").lexically_normal().parent_path();
  }
  last_cookie = cookie;
  return caller;
}

CallerProcess inspect_caller(const Caller& caller, int connection, const MountTable& mounts,
                             const Cgroup& compartments) {
  const Fd directory = open_file("/proc/" + std::to_string(caller.pid), O_PATH | O_DIRECTORY);
  const std::string process_directory = proc_path(directory.get());
  require_no_sandbox(process_directory, caller.account.uid);
  CallerProcess process{read_resource_limits(process_directory), getpriority(PRIO_PROCESS, caller.pid),
                        read_cgroup_restrictions(read_file(process_directory + "/cgroup"), mounts, compartments),
                        read_link(directory.get(), "cwd")};
  if (!is_peer_process(process_directory, connection)) {
    throw Error(fmt::format("process {}, which connected to the daemon, has exited", caller.pid),
                "Connect from the process that requests the launch");
  }
  return process;
}

}  // namespace papc
