// A thread of the compartment that makes trapped calls. Its files in /proc stay open between them.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <memory>
#include <span>

#include "base/fd.h"

namespace papc {

// Ends the call with this errno.
struct CallFailure {
  int error;
};

// Passes a system call's result through, or throws its errno as a CallFailure.
long check_call(long result);

// Only init's first thread may use the functions that are not const.
class CallingThread {
 public:
  explicit CallingThread(pid_t id) : id_(id) {}

  pid_t get_id() const { return id_; }
  pid_t get_process();
  int get_pidfd();
  // An O_PATH descriptor of /proc/TID.
  int get_directory();
  // The start of /proc/TID/status.
  std::string read_status();
  mode_t read_umask();
  void read_name(std::span<char, 16> name);

  pid_t host_pid = 0;  // of its process; 0 until the worker has told it

 private:
  friend class CallingThreadCache;

  pid_t id_;
  pid_t process_ = 0;
  Fd directory_;
  Fd status_;
  Fd comm_;
  Fd pidfd_;
  std::chrono::steady_clock::time_point last_use_;
};

class CallingThreadCache {
 public:
  std::shared_ptr<CallingThread> find_or_create(pid_t id);

 private:
  std::map<pid_t, std::shared_ptr<CallingThread>> threads_;
};

}  // namespace papc
