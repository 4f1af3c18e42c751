// What the mediator can request from the supervisor's worker for one user. Each request names its Response type.
#pragma once

#include <sys/ioctl.h>

#include <array>
#include <bitset>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "abi.h"
#include "base/fd.h"
#include "base/label.h"

namespace papc {

enum class CompartmentId : uint64_t {};

// The server that `papc exec` runs as.
inline constexpr const char* exec_server = "exec";

}  // namespace papc

namespace papc::ipc {

// The response to any request that has failed.
struct Failure {
  std::string message;
};

struct Acknowledgement {};

// The descriptors that show who has connected to the control socket.
struct CallerCredentials {
  Fd connection;
  Fd mount_namespace;  // shows whether the caller is inside a compartment
};

// What a conversation's lease lets a compartment reach.
struct LeaseRights {
  Label clearance;
  uint32_t denied_traits = 0;
};

struct CallerIdentity {
  CompartmentId compartment{};  // the one that the caller is in, or 0
  std::bitset<256> principals;  // by index in the policy
  Label approves;               // the owners that name the caller as an approver
  std::string home;
};

struct IdentifyCaller {
  using Response = CallerIdentity;
  CallerCredentials caller;
};

struct LaunchResult {
  CompartmentId compartment{};
  papc_verdict unenforced_verdict = PAPC_ALLOW;  // of a redirection, with --observe
  Label input_label;                             // of the file that is the caller's stdin
  Label stderr_limit;                            // the highest label that the caller's stderr may receive
  std::array<Fd, 3> server_streams;              // non-blocking ends of the server's stdin, stdout and stderr
  std::array<Fd, 3> client_streams;              // likewise of the caller's; empty after Relaunch
};

struct Launch {
  using Response = LaunchResult;
  CallerCredentials caller;
  Fd spec;                             // a sealed LaunchSpec
  std::array<Fd, 3> relayed_streams;   // the pipes or sockets that stand for the caller's standard streams
  std::array<Fd, 3> original_streams;  // the streams themselves, which may be files
  std::string principal;
  std::string server;
  std::string tmp_names;  // the entries of /tmp that the command names, each followed by '/'
  Label label;
  LeaseRights lease;
  bool merge_output = false;        // stderr shares stdout's pipe
  std::optional<winsize> terminal;  // stdin and stdout are a new terminal of this size
};

// Runs the command of `compartment` again, in a new compartment.
struct Relaunch {
  using Response = LaunchResult;
  CompartmentId compartment{};
  Label label;
  LeaseRights lease;
};

struct RaiseResult {
  papc_verdict verdict = PAPC_ALLOW;
  bool is_raised = false;  // with --observe, this can be true in spite of `verdict`
};

struct RaiseLabel {
  using Response = RaiseResult;
  CompartmentId compartment{};
  Label label;
};

// The kernel enforces `lease` from before the response is sent.
struct SetLease {
  using Response = Acknowledgement;
  CompartmentId compartment{};
  LeaseRights lease;
};

struct ResolvedPath {
  std::string path;  // canonical
  papc_place place{};
  std::string content_hash;   // "unknown" if it was not read; "" if the file is missing or empty
  std::string file_identity;  // equal for hard links of one file; "" if the file is missing
};

// Looks `path` up with the credentials of the caller of `compartment`.
struct ResolvePath {
  using Response = ResolvedPath;
  CompartmentId compartment{};
  std::string path;
};

// Resets each TCP connection on which `compartment` may no longer send.
struct ResetConnections {
  using Response = Acknowledgement;
  CompartmentId compartment{};
};

struct HeldFile {
  std::string path;  // "" if there is none
};

// Finds a file that `compartment` has open for writing, and that therefore prevents a raise.
struct FindHeldFile {
  using Response = HeldFile;
  CompartmentId compartment{};
};

struct SendSignal {
  using Response = Acknowledgement;
  CompartmentId compartment{};
  int signal_number = 0;
};

// The server has started, so the .env files that were masked for its start are shown again.
struct UnmaskFiles {
  using Response = Acknowledgement;
  CompartmentId compartment{};
};

// Kills `compartment` if it is running, and frees its slot.
struct ReleaseCompartment {
  using Response = Acknowledgement;
  CompartmentId compartment{};
};

// What a new policy means for one running compartment.
struct ReloadImpact {
  enum class Outcome : uint32_t { renewed, ended, ends_if_opened };

  CompartmentId compartment{};
  Outcome outcome = Outcome::renewed;
  std::string reason;
  std::string path = "/";  // for ends_if_opened: every open at or below this has been reported
};

struct ReloadImpacts {
  std::vector<ReloadImpact> impacts;
};

// Applies the next policy that the supervisor has adopted to this user's compartments.
struct ApplyPolicy {
  using Response = ReloadImpacts;
};

// Does nothing. Its response shows that all earlier requests have been handled.
struct Synchronize {
  using Response = Acknowledgement;
};

// Sent with no request, once for each compartment.
struct CompartmentExit {
  CompartmentId compartment{};
  int status = 0;
};

using UserRequest = std::variant<IdentifyCaller, Launch, Relaunch, RaiseLabel, SetLease, ResolvePath, ResetConnections,
                                 FindHeldFile, SendSignal, UnmaskFiles, ReleaseCompartment, ApplyPolicy, Synchronize>;
using UserResponse = std::variant<Failure, Acknowledgement, CallerIdentity, LaunchResult, RaiseResult, ResolvedPath,
                                  HeldFile, ReloadImpacts, CompartmentExit>;

}  // namespace papc::ipc
