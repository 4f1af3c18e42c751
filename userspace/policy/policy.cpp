#include "policy/policy.h"

namespace papc {

bool Policy::permits_edge(unsigned sender, std::string_view recipient) const {
  if (!topology) return true;
  const auto& recipients = topology->at(sender);
  return recipients.contains(recipient) || (!principal_index(recipient) && recipients.contains("external"));
}

}  // namespace papc
