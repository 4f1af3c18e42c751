// Finds the files of a project and a home directory that are likely to hold secrets.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "setup/finding.h"

namespace papc::setup {

struct Secrets {
  std::set<std::string> files;
  std::set<std::string> directories;
  std::set<std::string> harmless;  // within those directories, and read in ordinary work
  std::vector<std::string> notes;  // what the person should know of the choices made
};

// It lists directories, and reads the start of a file whose name alone does not tell. It keeps nothing that it reads.
Secrets find_project_secrets(const std::string& project);
// Includes the usual places that do not exist yet.
Secrets find_home_secrets(const std::string& home);

// The secrets that have come into a project since its policy was written. `home` stands for `~`.
Findings check_new_secrets(const Policy& policy, const std::string& home, const std::string& project);

}  // namespace papc::setup
