// Runs a function in a forked child, optionally with another account's credentials.
#pragma once

#include <chrono>
#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/credentials.h"
#include "base/fd.h"

namespace papc {

// The child is killed when its parent exits, and when this object is destroyed before wait_for_result().
class ChildProcess {
 public:
  struct Options {
    std::optional<Account> account;
    std::vector<int> kept_fds;  // the standard streams are always kept
    bool keeps_all_fds = false;
    std::string root_directory;          // for chroot, if not empty
    std::optional<int> kept_capability;  // as for drop_privileges()
    bool has_private_network = false;
  };

  ChildProcess(const Options& options, const std::function<std::string()>& task);
  ChildProcess(ChildProcess&&) = default;
  ChildProcess& operator=(ChildProcess&&) = delete;
  // Never blocks, even on a child that waits for a hung filesystem.
  ~ChildProcess();

  pid_t get_pid() const { return pid_; }
  // Readable once the child has exited.
  int get_pidfd() const { return pidfd_.get(); }
  bool wait_for_exit(std::chrono::milliseconds timeout) const;
  // Returns what `task` returned, or the message of what it threw. Call it once.
  std::expected<std::string, std::string> wait_for_result();

 private:
  Fd output_;
  pid_t pid_;
  Fd pidfd_;
};

// Returns the result of `task`, or throws its error. If the caller is root and `account` is not, `task` runs in a child
// that has dropped to `account`, and has only the standard streams and `kept_fd` open.
std::string run_unprivileged(const Account& account, const std::function<std::string()>& task, int kept_fd = -1);

// Waits for a child, and returns its status as a shell would give it.
int reap(int pidfd);
// False, with errno set, on failure.
bool send_signal(int pidfd, int signal_number);

}  // namespace papc
