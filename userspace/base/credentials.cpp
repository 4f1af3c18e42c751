#include "base/credentials.h"

#include <grp.h>
#include <linux/securebits.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <memory>

#include "base/error.h"

namespace papc {
namespace {

void set_capabilities(std::optional<int> capability) {
  const std::unique_ptr<std::remove_pointer_t<cap_t>, int (*)(void*)> set(cap_init(), cap_free);
  for (const cap_flag_t flag : {CAP_PERMITTED, CAP_EFFECTIVE, CAP_INHERITABLE}) {
    if (capability) check(cap_set_flag(set.get(), flag, 1, &*capability, CAP_SET), "drop capabilities");
  }
  check(cap_set_proc(set.get()), "drop capabilities");
  if (capability) check(cap_set_ambient(*capability, CAP_SET), "set an ambient capability");
}

}  // namespace

void drop_privileges(const Account& account, std::optional<int> kept_capability) {
  // With these bits, uid 0 confers nothing, and setresuid() keeps the capabilities for set_capabilities().
  constexpr unsigned long bits = SECBIT_NOROOT | SECBIT_NOROOT_LOCKED | SECBIT_KEEP_CAPS;
  check(prctl(PR_SET_SECUREBITS, bits), "give up root's capabilities");
  check(setgroups(account.groups.size(), account.groups.data()), "set groups");
  check(setresgid(account.gid, account.gid, account.gid), "set the group");
  check(setresuid(account.uid, account.uid, account.uid), "set the user");
  set_capabilities(kept_capability);
  check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges");
  forbid_tracing();
}

void drop_capabilities() { set_capabilities({}); }

void forbid_tracing() { check(prctl(PR_SET_DUMPABLE, 0), "forbid tracing"); }

}  // namespace papc
