// The first message that the supervisor, the mediator and the policy compiler each receive.
#pragma once

#include "base/credentials.h"
#include "ipc/user_requests.h"

namespace papc::ipc {

// `papc` compiles a policy when it is executed under this name.
inline constexpr const char* policy_compiler_name = "papc-compiler";

struct CompilePolicy {
  std::string file;
  std::vector<std::string> owner_names;  // by bit, in the policy that is in force
};

struct CompiledPolicy {
  Fd snapshot;        // for the mediator. It holds the items' values, so the supervisor never reads it
  std::string table;  // an encoded EnforcementPolicy
};

using CompilePolicyResponse = std::variant<Failure, CompiledPolicy>;

// Throws the policy's faults. `exit_error` says how the compiler has exited, in case it sent nothing.
CompiledPolicy receive_compiled_policy(int channel, const std::string& exit_error);

struct AuditRetention {
  int64_t max_age_nanoseconds = 0;
  uint64_t max_bytes = 0;
};

// The supervisor keeps these open, so a running daemon is unaffected when an upgrade replaces the files.
struct Executables {
  Fd papc;
  Fd mediator;
  Fd init;
};

struct StartSupervisor {
  CompiledPolicy policy;
  Executables executables;
  std::string state_path;
  Fd state_lock;  // the directory, with its flock held
  Fd store;       // the directory
  Account service_account;
  std::string socket_path;
  Fd listener;
  std::string engine;  // "auto", "lsm" or "portable"
  bool is_observing = false;
  AuditRetention retention;
};

struct KernelMaps {
  Fd compartments;   // the mediator maps this read-only, and closes it
  Fd call_counters;  // likewise, but writable
  Fd flow_ring;
};

struct StartMediator {
  Fd policy_snapshot;
  Fd store;
  Fd listener;
  KernelMaps maps;
  std::string seccomp_program;
  std::string engine;
  std::string engine_reason;
  pid_t supervisor_pid = 0;
  std::array<bool, 2> has_default_limits{};  // on memory, and on processes
  bool is_observing = false;
  AuditRetention retention;
  uint64_t heartbeat_microseconds = 0;  // 0 if there is no watchdog
};

}  // namespace papc::ipc
