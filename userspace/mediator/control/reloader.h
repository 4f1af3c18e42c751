// Puts a changed policy in force, all or nothing.
//
// The supervisor reads and checks the file, and a thread here compiles it, while calls go on under the old policy. Then
// the mediator changes over in one step, which is the last that can refuse, and the supervisor follows.
#pragma once

#include <deque>
#include <thread>

#include "mediator/control/connection.h"
#include "mediator/relay/session_factory.h"

namespace papc {

class Reloader {
 public:
  struct Impact {
    Record record;  // `operation` is end or renew
    bool ends() const { return record.operation == "end"; }
  };
  struct Outcome {
    std::string failure;                      // if there is one, nothing has changed
    std::map<CompartmentId, Impact> impacts;  // by session
  };
  using Done = std::function<void(const Outcome&)>;

  Reloader(ConnectionList& connections, const RelayDependencies& deps, ActivePolicy& active_policy,
           AuditStore& audit_store)
      : connections_(connections), deps_(deps), active_policy_(active_policy), audit_store_(audit_store) {}

  // Each request reads the file anew, in its turn. `connection` shows the supervisor who asks.
  void reload(Fd connection, Done done);

 private:
  struct Waiting {
    Fd connection;
    Done done;
  };

  void read();
  void compile(Fd snapshot);
  void require_owners_unused(const Policy& next) const;
  void change_over(CompiledPolicy& next);
  void follow_principal(CompartmentTracker& instance);
  void handle_impacts(const std::vector<ipc::ReloadImpact>& impacts);
  void conclude_when_enforced();
  void note(const Identity& who, bool ends, const std::string& reason);
  void end_sessions();
  void refuse(const std::string& failure);
  void conclude();

  ConnectionList& connections_;
  const RelayDependencies& deps_;
  ActivePolicy& active_policy_;
  AuditStore& audit_store_;
  std::set<CompartmentId> changed_leases_;
  std::deque<Waiting> waiting_;  // the first is under way
  Outcome outcome_;
  CallbackGuard callback_guard_;
  std::jthread worker_;
};

}  // namespace papc
