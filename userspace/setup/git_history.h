// Labelled files of which git holds a copy that has no label.
#pragma once

#include <string>

#include "policy/policy.h"
#include "setup/finding.h"

namespace papc::setup {

// `home` stands for `~`. git runs no hook and no program that a repository names, and never has root's capabilities.
Findings check_git_history(const Policy& policy, const std::string& home);

}  // namespace papc::setup
