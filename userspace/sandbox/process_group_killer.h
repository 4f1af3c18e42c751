// Keeps an engine in force until every process of a compartment has been sent SIGKILL, however its init dies.
//
// A dying init closes its descriptors before the kernel kills its namespace, and an engine stops enforcing when its
// last descriptor closes. So init holds, for each process group, a socket pair whose closing sends that group SIGKILL.
// It holds the engine's descriptors in flight, two sockets deep, where the kernel releases them only afterwards.
#pragma once

#include <sys/types.h>

#include <map>

#include "base/fd.h"

namespace papc {

class ProcessGroupKiller {
 public:
  // Makes the exit of this process kill `group`, which need not exist yet. Returns an errno, or 0.
  int add_group(pid_t group);

 private:
  std::map<pid_t, std::pair<Fd, Fd>> socket_pairs_;
  size_t prune_threshold_ = 16;
};

}  // namespace papc
