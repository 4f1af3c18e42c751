#include "policy/safe_open.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <climits>
#include <filesystem>
#include <ranges>
#include <set>

#include "base/credentials.h"
#include "base/error.h"
#include "base/text.h"

namespace papc::policy {
namespace {

constexpr int max_symlink_count = 40;

// Switches the effective credentials, which also clears the effective capabilities. The real uid stays 0, so the
// account cannot signal or trace the process.
class EffectiveAccount {
 public:
  EffectiveAccount() : groups_(NGROUPS_MAX) {
    groups_.resize(check(getgroups(NGROUPS_MAX, groups_.data()), "get the supplementary groups"));
    prctl(PR_GET_PDEATHSIG, &death_signal_);
  }
  EffectiveAccount(const EffectiveAccount&) = delete;
  EffectiveAccount& operator=(const EffectiveAccount&) = delete;
  ~EffectiveAccount() {
    if (seteuid(0) != 0 || setegid(gid_) != 0 || setgroups(groups_.size(), groups_.data()) != 0) std::terminate();
    prctl(PR_SET_PDEATHSIG, death_signal_);  // a change of credentials clears it
  }

  static void switch_to(const Account& account) {
    check(setgroups(account.groups.size(), account.groups.data()), "set the supplementary groups");
    check(setegid(account.gid), "set the effective group");
    check(seteuid(account.uid), "set the effective user");
  }

 private:
  gid_t gid_ = getegid();
  std::vector<gid_t> groups_;
  int death_signal_ = 0;
};

struct ResolvedPath {
  Fd file;  // O_PATH. Empty if resolution failed with `error`
  int error = 0;
  struct stat status{};
  std::set<uid_t> controlling_uids;
  bool is_linked = false;  // see AccessCheck::if_linked
};

// Resolves one component at a time through descriptors, so that a concurrent rename cannot hide an owner.
ResolvedPath resolve_components(const std::string& path) {
  ResolvedPath resolved;
  std::vector<std::string> pending;
  const auto push_components = [&](const std::string& target) {
    for (const std::string_view name : split(target, '/') | std::views::reverse) pending.emplace_back(name);
    if (target.starts_with('/')) pending.emplace_back("/");
  };
  push_components(std::filesystem::absolute(path));
  bool is_shared = false;  // users other than the controlling ones could have replaced a component
  for (int symlink_count = 0; !pending.empty();) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    const bool in_shared_directory = name != "/" && (resolved.status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
    const bool is_sticky = (resolved.status.st_mode & S_ISVTX) != 0;
    Fd entry(openat(resolved.file.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    struct stat status{};
    if (!entry || fstat(entry.get(), &status) != 0 || symlink_count > max_symlink_count) {
      resolved.error = symlink_count > max_symlink_count ? ELOOP : errno;
      resolved.file.reset();
      is_shared |= in_shared_directory;
      break;
    }
    const bool has_hard_links = !S_ISDIR(status.st_mode) && status.st_nlink > 1;
    is_shared = status.st_uid == 0 && (is_shared || (in_shared_directory && (!is_sticky || has_hard_links)));
    if (status.st_uid != 0) resolved.controlling_uids.insert(status.st_uid);
    if (S_ISLNK(status.st_mode) || has_hard_links)
      resolved.is_linked |= is_shared || !resolved.controlling_uids.empty();
    if (S_ISLNK(status.st_mode)) {
      ++symlink_count;
      push_components(read_link(entry.get(), ""));
    } else {
      resolved.file = std::move(entry);
      resolved.status = status;
    }
  }
  if (is_shared) resolved.controlling_uids.insert(service_account().uid);
  return resolved;
}

}  // namespace

Fd open_safely(const std::string& path, int flags, AccessCheck access_check, const std::string& action) {
  flags |= O_CLOEXEC | O_NOCTTY;
  const ResolvedPath resolved = geteuid() == 0 && !path.empty() ? resolve_components(path) : ResolvedPath();
  if (resolved.controlling_uids.empty()) return Fd(check(open(path.c_str(), flags), action));
  if (access_check == AccessCheck::if_linked && !resolved.is_linked) {
    if (!resolved.file) fail(action, resolved.error);
    return Fd(check(open(proc_path(resolved.file.get()).c_str(), flags), action));
  }
  Fd file;
  for (const uid_t uid : resolved.controlling_uids) {
    const EffectiveAccount restore_credentials;
    EffectiveAccount::switch_to(look_up_account(uid));
    file = Fd(open(path.c_str(), flags));
    if (!file && errno == EACCES) {
      const bool is_anyone = uid == service_account().uid;
      throw Error(fmt::format("cannot {}: {} can change what this path names, and has no access to the file", action,
                              is_anyone ? "another user" : fmt::format("user {}", uid)),
                  "Grant that access, or move the file to a directory that only root can modify");
    }
    struct stat status{};
    check(fstat(check(file.get(), action), &status), action);
    if (!resolved.file || status.st_dev != resolved.status.st_dev || status.st_ino != resolved.status.st_ino)
      throw Error("cannot " + action + ": the path changed while it was being opened", "Try again");
  }
  return file;
}

}  // namespace papc::policy
