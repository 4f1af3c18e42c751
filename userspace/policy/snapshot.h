// A checked policy as bytes, for a process that cannot read the files that it was made from.
#pragma once

#include "policy/policy.h"

namespace papc {

struct Snapshot {
  Policy policy;
  std::string bytes;
};

// Throws as load_policy() does. Each of `owner_names` that is still listed keeps its index as its bit.
Snapshot take_snapshot(const std::string& file, std::vector<std::string> owner_names);
// Looks at nothing on the host.
Policy load_snapshot(std::string_view bytes);

}  // namespace papc
