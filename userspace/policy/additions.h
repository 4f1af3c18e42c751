// Adds entries to a policy's lists, and leaves the rest of its text as it is.
#pragma once

#include "policy/source.h"

namespace papc::policy {

struct Addition {
  std::string entry;  // JSON
  std::string comment;
};

// The additions are by the list's key. `source` has compiled.
std::string with_additions(const Source& source, const std::map<std::string, std::vector<Addition>>& additions);

}  // namespace papc::policy
