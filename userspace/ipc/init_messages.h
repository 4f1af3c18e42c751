// The messages between a compartment's init and the supervisor's worker.
#pragma once

#include <sys/resource.h>

#include <array>
#include <string>
#include <vector>

#include "abi.h"
#include "base/fd.h"

namespace papc::ipc {

// Where a compartment's cache, and for a labelled one the unlabelled cache, are mounted.
inline constexpr const char* cache_mount_point = "/dev/papc/cache";
inline constexpr const char* clean_cache_mount_point = "/dev/papc/clean-cache";

// To init, before the engine enforces, since the lsm engine would refuse these descriptors.
struct StartInit {
  Fd server_channel;  // carries StartServer and ServerExit
  Fd pinned_engine;   // keeps the engine in force while init lives
  Fd host_root;       // set if init performs changes to files, after an AccessQuery for each
  std::string seccomp_program;
  std::array<rlimit, RLIM_NLIMITS> resource_limits{};
  bool is_labelled = false;
};

// From init: it has received StartInit, and opens no file until ResumeInit; or it has failed to start.
struct InitStatus {
  std::string error;
};

// To init: the compartment's mounts and rules are in force.
struct ResumeInit {
  std::vector<uint32_t> private_devices;
};

struct StartServer {
  Fd spec;      // a sealed LaunchSpec
  Fd terminal;  // set if the command runs on one
  bool merge_output = false;
};

// From init: the server has exited and left no process. Init's own exit takes longer than many commands do.
struct ServerExit {
  int status = 0;
};

// From init, under the portable engine, before it performs a call. This and its response are on the path of each
// change to a file, so they are sent as raw structs. InitStatus has checked the version.
struct AccessQuery {
  struct File {
    uint64_t mount = 0;
    uint64_t inode = 0;  // 0 if it does not exist yet
    std::array<char, PAPC_PATH_MAX> path{};
  };

  papc_op op = PAPC_OP_READ;
  bool is_special_file = false;
  bool is_retry = false;    // an earlier response had must_retry set
  papc_peer_key address{};  // set for an IP peer, instead of `file`
  File file;
  File destination;  // of a rename or link
};

struct AccessResponse {
  papc_verdict verdict = PAPC_ALLOW;
  bool must_retry = false;      // the mounts have changed, so the path must be looked up again
  bool has_delegation = false;  // a Delegation follows
  pid_t host_pid = 0;           // of the process that the query was for
};

// To init, under the portable engine: the changes that it may perform with no query, while the compartment is
// unlabelled.
struct Delegation {
  enum class Treatment : uint32_t {
    reported,       // at and below the path
    unreported,     // likewise
    queried,        // likewise
    queried_entry,  // the path alone
  };

  struct Rule {
    std::string path;
    Treatment treatment = Treatment::queried;
  };

  std::vector<Rule> rules;  // the longest path wins. A rule's own path is always queried
  Fd root;                  // of a copy of the compartment's mounts, in which only the delegated ones are writable
  Fd flow_socket;
  Fd generation_file;  // holds a uint32_t. The delegation is revoked when that differs from `generation`
  uint32_t generation = 0;
  uint64_t compartment = 0;
};

}  // namespace papc::ipc
