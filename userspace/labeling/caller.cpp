#include "labeling/caller.h"

#include <grp.h>

#include <algorithm>

namespace papc {

bool Caller::may_act_as(const Principal& principal) const {
  const auto is_user = [&](const std::string& user) { return is(user); };
  const auto is_group = [&](const std::string& group_name) {
    const group* known = getgrnam(group_name.c_str());
    const auto matches = [&](gid_t gid) { return known ? gid == known->gr_gid : std::to_string(gid) == group_name; };
    return matches(account.gid) || std::ranges::any_of(account.groups, matches);
  };
  return std::ranges::any_of(principal.users, is_user) || std::ranges::any_of(principal.groups, is_group);
}

}  // namespace papc
