// A private daemon, and the ordinary user that the tests call it as.
#pragma once

#include <memory>
#include <optional>

#include "process.h"

namespace papc::test {

inline constexpr uid_t user = 61234;

// A folder of this run's own under $PAPC_TEST_ROOT, which holds the programs where `user` can reach them. $PAPC may
// name another build's bin/papc.
const std::string& test_root();
// $PAPC_ENGINE, which the daemon is made to use.
const std::string& engine();

class Daemon {
 public:
  Daemon(const std::string& name, const std::string& policy);

  const std::string& socket() const { return socket_; }
  const std::string& state() const { return state_; }
  const std::string& policy_file() const { return policy_; }
  pid_t warden() const { return process_.pid(); }
  pid_t mediator() const { return mediator_; }
  std::string cgroup() const { return read_file(state_ + "/cgroup"); }
  // Returns its exit status.
  int stop(int signal = SIGTERM);

  // Runs the probe in a compartment, in a new conversation.
  std::unique_ptr<Process> probe(const std::string& principal, const std::string& directory);
  // Of the latest probe's conversation, as in "finance,hr".
  std::string label() const;
  const std::string& get_latest_conversation() const { return conversation_; }
  // Asks as root, and returns the JSON lines. `members` is further JSON of the request, and starts with a comma.
  std::string query(const std::string& command, const std::string& members = "") const;
  std::string query_audit(const std::string& conversation) const;

 private:
  std::string socket_;
  std::string state_;
  std::string policy_;
  Process process_;
  pid_t mediator_ = 0;
  std::string conversation_;
};

std::unique_ptr<Process> bare_probe(const std::string& directory);

}  // namespace papc::test
