// What the mediator can request from the supervisor's main process, which never waits for a user.
#pragma once

#include "ipc/user_requests.h"

namespace papc::ipc {

enum class WorkerId : uint64_t {};

struct WorkerChannels {
  WorkerId worker{};
  Fd requests;  // carries UserRequest and UserResponse
  Fd flows;     // carries papc_flow reports
};

struct StartWorker {
  uid_t uid = 0;
};

// Kills `worker` and its compartments. Their slots stay reserved, so that their labels can still be read.
struct KillWorker {
  WorkerId worker{};
};

// As KillWorker, and frees the slots.
struct ReleaseWorker {
  WorkerId worker{};
};

// A checked policy, for load_snapshot().
struct PolicySnapshot {
  Fd file;
};

// Changes nothing. The Failure lists the policy's faults.
struct ReadPolicy {
  Fd connection;  // of the caller, who must be root
};

// Puts the policy last read in force for peers and new workers. Each existing worker then needs an ApplyPolicy.
struct AdoptPolicy {};

// The mediator accepts connections. It repeats this at each heartbeat interval, for systemd's watchdog.
struct Heartbeat {};

using SupervisorRequest = std::variant<StartWorker, KillWorker, ReleaseWorker, ReadPolicy, AdoptPolicy, Heartbeat>;
using SupervisorResponse = std::variant<Failure, Acknowledgement, WorkerChannels, PolicySnapshot>;

}  // namespace papc::ipc
