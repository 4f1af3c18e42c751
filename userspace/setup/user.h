// The person whom a command acts for, who under sudo is not the one that it runs as.
#pragma once

#include <string>
#include <vector>

#include "labeling/caller.h"
#include "policy/policy.h"

namespace papc::setup {

struct User {
  Caller caller;     // as the daemon would see them
  std::string home;  // where their files are, which $HOME can put elsewhere than the daemon's `~`. May be empty

  // As a policy names them.
  std::string id() const { return caller.name.empty() ? std::to_string(caller.account.uid) : caller.name; }
  std::vector<std::string> principals(const Policy& policy) const;
  // Why the daemon would refuse them a launch with `--as principal`, or with none. Empty if it would not.
  std::string why_not_acting_as(const Policy& policy, const std::string& principal) const;
};

User user_with_id(uid_t uid);
// Permanently drops root, before reading files that `user` controls. Does nothing for a caller that is not root.
void drop_root_to(const User& user);
// The caller, or for root whoever became root through sudo, doas or pkexec.
uid_t real_uid();

}  // namespace papc::setup
