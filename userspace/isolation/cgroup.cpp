#include "isolation/cgroup.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

// Gives up after a few seconds on a process that cannot be killed, such as one that waits for a hung filesystem.
void wait_until_empty(const std::string& path) {
  const Fd events(open((path + "/cgroup.events").c_str(), O_RDONLY | O_CLOEXEC));
  for (int tries = 0; events && tries < 100; ++tries) {
    std::array<char, 128> text{};
    if (pread(events.get(), text.data(), text.size() - 1, 0) < 0 || field_of(text.data(), "populated") == "0") return;
    pollfd change{events.get(), POLLPRI, 0};
    poll(&change, 1, 50);
  }
}

}  // namespace

Cgroup::Cgroup(std::string path) : path_(std::move(path)) {
  check(mkdir(path_.c_str(), 0755), "create the cgroup " + path_);
  directory_ = open_file(path_, O_RDONLY | O_DIRECTORY);
  struct stat status{};
  check(fstat(fd(), &status), "read a cgroup's id");
  id_ = status.st_ino;
}

Cgroup::~Cgroup() {
  if (directory_) remove_cgroup(path_);
}

std::vector<pid_t> Cgroup::list_processes() const {
  const std::string text = read_file(path_ + "/cgroup.procs");
  std::vector<pid_t> pids;
  for (const auto line : split(text, '\n')) pids.push_back(static_cast<pid_t>(to_number(line)));
  return pids;
}

bool kill_cgroup(const std::string& path) {
  const Fd file(open((path + "/cgroup.kill").c_str(), O_WRONLY | O_CLOEXEC));
  return file && write_all(file.get(), "1");
}

std::string read_cgroup_file(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (const int error = errno; !file && error != ENOENT) fail("open " + printable(path), error);
  return file ? read_all(file.get()) : "";
}

void remove_cgroup(const std::string& path) {
  if (rmdir(path.c_str()) == 0 || errno == ENOENT) return;
  kill_cgroup(path);
  wait_until_empty(path);
  std::error_code ignored;
  for (const auto& child : std::filesystem::directory_iterator(path, ignored)) {
    if (child.is_directory(ignored)) rmdir(child.path().c_str());
  }
  rmdir(path.c_str());
}

pid_t fork_into(const Cgroup& cgroup, uint64_t namespaces, Fd& pidfd) {
  int child_fd = -1;
  clone_args arguments{.flags = CLONE_INTO_CGROUP | CLONE_PIDFD | namespaces,
                       .pidfd = reinterpret_cast<uint64_t>(&child_fd),
                       .exit_signal = SIGCHLD,
                       .cgroup = static_cast<uint64_t>(cgroup.fd())};
  const auto pid = static_cast<pid_t>(check(syscall(SYS_clone3, &arguments, sizeof arguments), "start a compartment"));
  if (pid != 0) pidfd = Fd(child_fd);
  return pid;
}

}  // namespace papc
