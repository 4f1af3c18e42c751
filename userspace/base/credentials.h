// User accounts, and dropping root's privileges.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

namespace papc {

struct Account {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

// The primary and supplementary groups come from the user database. Without an entry, the gid equals `uid`.
Account look_up_account(uid_t uid);
// The account of the daemon's unprivileged processes: the user "papc", or else an id that no account has.
Account service_account();

// Drops root permanently, and forbids tracing. The process keeps only `kept_capability`, which also survives exec.
void drop_privileges(const Account& account, std::optional<int> kept_capability = {});
// Clears the capability that drop_privileges() kept.
void drop_capabilities();
// Also prevents core dumps. exec undoes this.
void forbid_tracing();

}  // namespace papc
