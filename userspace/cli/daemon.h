// `papc daemon`: checks the policy and the store, opens the control socket, and executes the supervisor.
#pragma once

#include <cstdint>
#include <string>

#include "base/default_paths.h"

namespace papc {

struct DaemonOptions {
  std::string policy;
  std::string state = default_state_directory;
  std::string engine = "auto";
  bool observe = false;
  double audit_days = 90;
  uint64_t audit_bytes = uint64_t{4} << 30;
};

// Returns only by throwing, which is DamagedState if the state needs recovery.
[[noreturn]] void run_daemon(const DaemonOptions& options, const std::string& socket);

}  // namespace papc
