// The functions of credentials.h that use NSS, which a static executable must not link.
#include <grp.h>
#include <pwd.h>

#include <climits>
#include <string>

#include "base/credentials.h"

namespace papc {

Account look_up_account(uid_t uid) {
  const passwd* user = getpwuid(uid);
  if (user == nullptr) return {uid, uid};
  Account account{uid, user->pw_gid, std::vector<gid_t>(NGROUPS_MAX)};
  const std::string name = user->pw_name;
  int group_count = NGROUPS_MAX;
  if (getgrouplist(name.c_str(), account.gid, account.groups.data(), &group_count) < 0) group_count = 0;
  account.groups.resize(group_count);
  return account;
}

Account service_account() {
  if (const passwd* user = getpwnam("papc")) return {user->pw_uid, user->pw_gid};
  // Not "nobody": other services run as that, and could signal the mediator. Debian reserves this range.
  uid_t id = 65500;
  while (getpwuid(id) != nullptr || getgrgid(id) != nullptr) --id;
  return {id, id};
}

}  // namespace papc
