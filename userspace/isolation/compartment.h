// One running server and its descendants, as the supervisor's worker keeps it.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "ipc/user_requests.h"
#include "isolation/caller_process.h"
#include "isolation/mount_namespace.h"
#include "labeling/path_table.h"

namespace papc {

// What a caller asked to run. The compartments of a restartable server share one.
struct LaunchRequest {
  Caller caller;
  CallerProcess process;
  std::string principal;
  std::string server;
  Fd spec;
  std::string tmp_names;
  bool merge_output = false;
  std::optional<winsize> terminal;
  Label cap = Label(PAPC_ANY_LABEL);
  bool writes_file = false;  // its stdout or stderr is a file
};

struct Compartment {
  std::shared_ptr<papc_compartment> state;  // its slot in the kernel's map, reserved while this pointer lives
  Cgroup cgroup;
  std::shared_ptr<const LaunchRequest> request;
  std::shared_ptr<const PathTable> paths;
  std::vector<std::string> labelled_fifos;
  Label initial_label;
  bool reports_all_reads = false;  // in listed places, since the mediator must know the files behind a redacted result
  bool traps_name_reads = false;   // init performs readlink and getcwd
  pid_t init_pid = 0;
  Fd init_pidfd;
  Fd init_channel;
  Fd server_channel;
  std::optional<MountNamespace> mounts;
  std::set<Location> unreported_locations;       // changed by a reload, and earlier opens there were not reported
  std::set<Location> unreported_read_locations;  // likewise, for reads alone
  bool is_repeated_launch = false;               // it is a command under exec, with the pool key of a recent one
  std::vector<std::string> masked_files;         // until the server has started
  std::vector<Cgroup> legacy_cgroups;
  std::array<Fd, 3> stream_ends;  // the mediator's, until the compartment gets its command
  Fd stderr_writer;               // until it has exited
  Fd terminal_slave;              // likewise
  std::string kill_reason;

  // Sends SIGKILL to every process. If that is impossible the worker aborts, which kills all of its compartments.
  void kill_processes() const;
  // Runs `task`. If it throws, kills this compartment alone, with the error as the reason, and returns false.
  bool run_or_kill(const std::function<void()>& task);
  // Writes `text` to the server's stderr, unless that pipe is full.
  void print_notice(const std::string& text) const;

  CompartmentId id() const { return CompartmentId{cgroup.id()}; }
  Label get_label() const { return Label(std::atomic_ref(state->label).load()); }
  papc_rights get_rights() const { return papc_rights_of(state.get()); }
  void add_to_label(Label label) const { std::atomic_ref(state->label).fetch_or(label.bits()); }
  void set_lease(const ipc::LeaseRights& lease) const;
};

}  // namespace papc
