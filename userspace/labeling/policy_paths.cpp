#include "labeling/policy_paths.h"

namespace papc {

PathTable places_of(const EnforcementPolicy& policy, const std::string& home, std::vector<PathRule> own,
                    const MountTable& host, SymlinkResolver resolver) {
  PathTable places(path_rules(policy, home), resolver);
  places.add({policy.file, {0, PAPC_IS_HIDDEN}}, resolver);
  for (PathRule& rule : own) places.add(std::move(rule), resolver);
  places.extend(host);
  // A file of items' values is as secret as the policy, unless a label already says who may read it.
  for (const std::string& file : policy.value_files) {
    if (places.at(host.locate(file)).label == 0) places.add({file, {0, PAPC_IS_HIDDEN}}, resolver);
  }
  if (!policy.value_files.empty()) places.extend(host);
  return places;
}

}  // namespace papc
