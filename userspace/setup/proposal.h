// A first policy for a developer: their projects can be worked on, and the secrets in and around them cannot be read.
#pragma once

#include <string>
#include <vector>

#include "setup/user.h"

namespace papc::setup {

struct Proposal {
  std::string text;
  Policy policy;
  size_t project_secrets = 0;
  size_t home_secrets = 0;
  std::vector<std::string> notes;
};

// `peers` are addresses on this host that servers may reach. Throws rather than give a policy that would not load.
Proposal propose_policy(const User& user, const std::vector<std::string>& projects,
                        const std::vector<std::string>& peers);

}  // namespace papc::setup
