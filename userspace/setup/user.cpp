#include "setup/user.h"

#include <fmt/format.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"

namespace papc::setup {
namespace {

std::string real_directory(const std::string& path) {
  std::error_code missing;
  const std::string real = std::filesystem::canonical(path, missing);
  return real == "/" ? "" : real;
}

}  // namespace

std::vector<std::string> User::principals(const Policy& policy) const {
  std::vector<std::string> names;
  for (const Principal& principal : policy.principals) {
    if (caller.may_act_as(principal)) names.push_back(principal.name);
  }
  return names;
}

std::string User::why_not_acting_as(const Policy& policy, const std::string& principal) const {
  const std::vector<std::string> names = principals(policy);
  if (principal.empty() ? names.size() == 1 : std::ranges::contains(names, principal)) return {};
  if (names.empty()) {
    return fmt::format("no principal in {} is bound to {}. Add the user to one, or propose a policy with `papc init`",
                       printable(policy.file), printable(id()));
  }
  return fmt::format("{} {}. Choose one with --as: {}", printable(id()),
                     principal.empty() ? "has several principals" : "may not act as " + printable(principal),
                     fmt::join(names, ", "));
}

User user_with_id(uid_t uid) {
  const bool is_caller = uid == getuid();
  User user{{.account = look_up_account(uid)}};
  Account& account = user.caller.account;
  if (const passwd* known = getpwuid(uid)) {
    user.caller.name = known->pw_name;
    user.home = user.caller.home = real_directory(known->pw_dir);
  } else if (is_caller) {
    account.gid = getgid();
  }
  if (is_caller) {
    account.groups.resize(NGROUPS_MAX);
    account.groups.resize(std::max(getgroups(NGROUPS_MAX, account.groups.data()), 0));
  }

  const char* home = getenv("HOME");
  struct stat status{};
  if (home != nullptr && stat(home, &status) == 0 && (is_caller || status.st_uid == uid))
    user.home = real_directory(home);
  return user;
}

void drop_root_to(const User& user) {
  if (geteuid() == 0 && user.caller.account.uid != 0) drop_privileges(user.caller.account);
}

uid_t real_uid() {
  if (getuid() != 0) return getuid();
  for (const char* variable : {"SUDO_UID", "PKEXEC_UID"}) {
    if (const char* uid = getenv(variable)) return static_cast<uid_t>(to_number(uid));
  }
  const char* name = getenv("DOAS_USER");
  const passwd* user = name != nullptr ? getpwnam(name) : nullptr;
  return user != nullptr ? user->pw_uid : 0;
}

}  // namespace papc::setup
