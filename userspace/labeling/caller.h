// A user who connects to the daemon, and the principals that the policy binds to that user.
#pragma once

#include <string>

#include "base/credentials.h"
#include "policy/model/enforcement_policy.h"

namespace papc {

struct Caller {
  Account account;
  pid_t pid = 0;
  std::string name;
  std::string home;

  // `user` is a name or a decimal id.
  bool is(const std::string& user) const { return user == name || user == std::to_string(account.uid); }
  // Looks groups up through NSS, so it can block.
  bool may_act_as(const Principal& principal) const;
};

}  // namespace papc
