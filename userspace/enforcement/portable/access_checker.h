// Decides the opens of one compartment, and the changes that its init is about to perform.
#pragma once

#include <sys/stat.h>

#include "enforcement/engine.h"
#include "enforcement/portable/change_delegator.h"
#include "enforcement/portable/flow_reporter.h"
#include "enforcement/portable/mount_locks.h"
#include "enforcement/portable/open_cache.h"

namespace papc {

class AccessChecker {
 public:
  // `list_boundaries` returns the places that need a mount of their own. `on_mark` is as for MountLocks.
  AccessChecker(const EngineContext& context, SupervisorMode mode, Compartment& compartment, int fanotify_group,
                OpenCache& open_cache, FlowReporter& reporter, std::function<std::set<std::string>()> list_boundaries,
                std::function<void(uint64_t)> on_mark);
  AccessChecker(const AccessChecker&) = delete;
  AccessChecker& operator=(const AccessChecker&) = delete;
  ~AccessChecker() { open_cache_.remove_compartment(compartment_); }

  // Takes on the host's mounts and the compartment's path table.
  void update_mounts();
  void raise_label(Label label, Label cap, RaiseQueue::Done done);
  // `path` and `status` are those of the file that process `pid` is opening.
  void check_open(const std::string& path, const struct statx& status, pid_t pid, RaiseQueue::Done done);

 private:
  struct Operation {
    papc_op op;
    pid_t pid;
    papc_place place;  // with the label that the operation raises by
    std::string object;
    papc_object_kind kind = PAPC_OBJECT_PATH;
    // What is done if it is allowed without a raise.
    enum class Report { none, unaudited, audited } report = Report::audited;
    Label cap = Label(PAPC_ANY_LABEL);
    bool is_always_refused = false;  // a refusal holds even with --observe
    std::string source;              // the existing name of a rename or link
    Label source_label;
  };

  Operation::Report choose_report(papc_op op, papc_place place) const;
  papc_verdict try_raise(Label label, Label cap);
  // Raises the compartment if `verdict` allows the operation, and reports the operation before calling `done`.
  void commit_decision(Operation operation, papc_verdict verdict, RaiseQueue::Done done);
  std::optional<papc_place> find_place(uint64_t mount_id, std::string_view path, uint64_t inode) const;
  std::optional<papc_place> find_place(const ipc::AccessQuery::File& file) const;
  void handle_query();
  void check_file(const ipc::AccessQuery& query);
  void check_unix_socket(const ipc::AccessQuery& query);
  void check_address(const ipc::AccessQuery& query);
  void send_response(ipc::AccessResponse response, std::optional<ipc::Delegation> delegation = {}) const;
  RaiseQueue::Done make_responder() const;

  const ConnectionChecker& connections_;
  SupervisorMode mode_;
  Compartment& compartment_;
  FlowReporter& reporter_;
  OpenCache& open_cache_;
  std::function<std::set<std::string>()> list_boundaries_;
  MountLocks locks_;
  ChangeDelegator delegator_;
  Event query_ready_;
  pid_t querying_pid_ = 0;
  RaiseQueue raises_;
};

}  // namespace papc
