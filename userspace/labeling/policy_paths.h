// The table of places that a policy gives one caller.
#pragma once

#include "labeling/path_table.h"

namespace papc {

// The policy's rules with the daemon's `own`, and with the policy and its files of values closed.
PathTable places_of(const EnforcementPolicy& policy, const std::string& home, std::vector<PathRule> own,
                    const MountTable& host, SymlinkResolver resolver = SymlinkResolver());

}  // namespace papc
