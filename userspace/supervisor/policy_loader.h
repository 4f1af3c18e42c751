// Has the policy file compiled by another executable, and holds the result until it is adopted.
#pragma once

#include "enforcement/network/host_name_resolver.h"
#include "supervisor/context.h"

namespace papc {

// `table` is that of an ipc::CompiledPolicy.
EnforcementPolicy decode_policy_table(std::string table);

class PolicyLoader {
 public:
  using Done = std::function<void(ipc::SupervisorResponse)>;

  struct Candidate {
    EnforcementPolicy policy;
    Fd snapshot;
    std::optional<HostNameResolver> resolver;
    bool is_ready = false;
  };

  PolicyLoader(Loop& loop, const SupervisorContext& context, int compiler_executable, Account service_account)
      : loop_(loop), context_(context), executable_(compiler_executable), account_(std::move(service_account)) {}

  // `done` gets a PolicySnapshot, or a Failure that lists the policy's faults.
  void read_policy(Done done);
  // Throws unless the last read_policy() has succeeded.
  std::unique_ptr<Candidate> remove_candidate();

 private:
  void receive_policy(const Done& done);

  Loop& loop_;
  const SupervisorContext& context_;
  int executable_;
  Account account_;
  Fd channel_;
  std::optional<ChildProcess> compiler_;
  std::optional<Event> compiler_exited_;
  std::unique_ptr<Candidate> candidate_;
};

}  // namespace papc
