#include "base/child_process.h"

#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "base/error.h"

namespace papc {
namespace {

constexpr int task_threw_status = 113;

void apply_options(ChildProcess::Options options, int output, pid_t parent) {
  options.kept_fds.push_back(output);
  if (!options.keeps_all_fds) close_all_except(std::move(options.kept_fds));
  if (options.has_private_network) check(unshare(CLONE_NEWNET), "create a network namespace");
  if (!options.root_directory.empty()) {
    check(chroot(options.root_directory.c_str()), "change the root directory to " + options.root_directory);
    check(chdir("/"), "change directory");
  }
  if (options.account) drop_privileges(*options.account, options.kept_capability);
  // A change of credentials clears this setting, so it comes last.
  check(prctl(PR_SET_PDEATHSIG, SIGKILL), "set the parent death signal");
  if (getppid() != parent) _exit(1);
}

// Reaps the killed children that have exited by now, and adds `pid`, unless it is 0.
void reap_killed_children(pid_t pid) {
  thread_local std::vector<pid_t> killed_pids;
  if (pid != 0) killed_pids.push_back(pid);
  std::erase_if(killed_pids, [](pid_t killed) { return waitpid(killed, nullptr, WNOHANG) != 0; });
}

}  // namespace

ChildProcess::ChildProcess(const Options& options, const std::function<std::string()>& task)
    : output_(check(memfd_create("output", MFD_CLOEXEC), "create a file in memory")) {
  reap_killed_children(0);
  const pid_t parent = getpid();
  pid_ = check(fork(), "start a helper process");
  if (pid_ == 0) {
    try {
      apply_options(options, output_.get(), parent);
      _exit(write_all(output_.get(), task()) ? 0 : 1);
    } catch (const std::exception& error) {
      write_all(output_.get(), error.what());
    }
    _exit(task_threw_status);
  }
  pidfd_ = Fd(syscall(SYS_pidfd_open, pid_, 0));
  if (const int error = errno; !pidfd_) {
    kill(pid_, SIGKILL);
    reap_killed_children(pid_);
    fail("open a pidfd for a helper process", error);
  }
}

ChildProcess::~ChildProcess() {
  if (!pidfd_) return;
  send_signal(pidfd_.get(), SIGKILL);
  reap_killed_children(pid_);
}

bool ChildProcess::wait_for_exit(std::chrono::milliseconds timeout) const {
  pollfd exited{pidfd_.get(), POLLIN, 0};
  return poll(&exited, 1, static_cast<int>(timeout.count())) > 0;
}

std::expected<std::string, std::string> ChildProcess::wait_for_result() {
  const int status = reap(std::exchange(pidfd_, {}).get());
  lseek(output_.get(), 0, SEEK_SET);
  if (status == 0) return read_all(output_.get());
  return std::unexpected(status == task_threw_status ? read_all(output_.get())
                                                     : "a helper process exited with status " + std::to_string(status));
}

std::string run_unprivileged(const Account& account, const std::function<std::string()>& task, int kept_fd) {
  if (geteuid() != 0 || account.uid == 0) return task();
  auto result = ChildProcess({.account = account, .kept_fds = {kept_fd}}, task).wait_for_result();
  if (!result) throw Error(result.error());
  return std::move(*result);
}

int reap(int pidfd) {
  siginfo_t ended{};
  check(TEMP_FAILURE_RETRY(waitid(P_PIDFD, pidfd, &ended, WEXITED)), "wait for a process");
  return ended.si_code == CLD_EXITED ? ended.si_status : 128 + ended.si_status;
}

bool send_signal(int pidfd, int signal_number) {
  return syscall(SYS_pidfd_send_signal, pidfd, signal_number, nullptr, 0) == 0;
}

}  // namespace papc
