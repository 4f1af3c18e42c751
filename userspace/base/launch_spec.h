// What to run. The client writes it to a sealed file in memory, and only the caller's own account ever parses it.
#pragma once

#include <string>
#include <vector>

#include "base/fd.h"

namespace papc {

struct LaunchSpec {
  std::string directory;
  unsigned umask = 0;
  std::vector<std::string> command;
  std::vector<std::string> environment;

  // A compartment has its own /tmp. These entries of the host's, each followed by '/', are named here, and so show
  // through it, read-only.
  std::string tmp_names() const;
  Fd seal() const;
  static LaunchSpec read(int fd);
  // Whether `fd` is a sealed spec that `uid` wrote, so that nobody else can have chosen the command.
  static bool is_sealed_by(int fd, uid_t uid);
};

}  // namespace papc
