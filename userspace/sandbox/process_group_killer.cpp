#include "sandbox/process_group_killer.h"

#include <fcntl.h>

#include <csignal>

#include "base/unix_socket.h"

namespace papc {

int ProcessGroupKiller::add_group(pid_t group) {
  if (group <= 1) return EPERM;
  if (socket_pairs_.size() >= prune_threshold_) {
    std::erase_if(socket_pairs_,
                  [](const auto& entry) { return kill(entry.first, 0) != 0 && kill(-entry.first, 0) != 0; });
    prune_threshold_ = socket_pairs_.size() * 2 + 16;
  }
  if (!socket_pairs_.contains(group)) socket_pairs_.emplace(group, make_channel());
  // The owner is set again each time, since the number may have passed to a new process.
  const auto& [one, other] = socket_pairs_.at(group);
  const f_owner_ex owner{F_OWNER_PGRP, group};
  for (const int end : {one.get(), other.get()}) {
    if (fcntl(end, F_SETOWN_EX, &owner) != 0 || fcntl(end, F_SETSIG, SIGKILL) != 0 ||
        fcntl(end, F_SETFL, O_ASYNC) != 0) {
      return errno;
    }
  }
  return 0;
}

}  // namespace papc
