// A cgroup directory that this process has created. It is removed, with all its processes, on destruction.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/fd.h"

namespace papc {

class Cgroup {
 public:
  explicit Cgroup(std::string path);
  Cgroup(Cgroup&&) = default;
  Cgroup& operator=(Cgroup&&) = delete;
  ~Cgroup();

  const std::string& path() const { return path_; }
  int fd() const { return directory_.get(); }
  uint64_t id() const { return id_; }
  std::vector<pid_t> list_processes() const;

 private:
  std::string path_;
  Fd directory_;
  uint64_t id_ = 0;
};

// Sends SIGKILL to every process at or below `path`. False, with errno set, on failure.
bool kill_cgroup(const std::string& path);
// Kills the processes at or below `path`, waits for them, and removes it. It need not exist.
void remove_cgroup(const std::string& path);
// The contents of a cgroup's interface file, or "" if its controller is not enabled there.
std::string read_cgroup_file(const std::string& path);

// As fork(), into `cgroup` and the new `namespaces`. Returns 0 in the child.
pid_t fork_into(const Cgroup& cgroup, uint64_t namespaces, Fd& pidfd);

}  // namespace papc
