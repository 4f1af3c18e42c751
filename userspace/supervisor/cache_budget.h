// Holds one user's caches to "limits.cache". A cache is STATE/cache/UID/SERVER/[OWNER/...]@, and the user owns the `@`.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "base/callback_guard.h"
#include "base/child_process.h"
#include "base/loop.h"
#include "policy/model/enforcement_policy.h"

namespace papc {

class CacheBudget {
 public:
  struct Cache {
    std::string path;
    Fd lock;  // a shared flock on a root-owned file beside the cache, whose mtime is the time of last use
  };
  // The cache is not deleted while a handle to it exists.
  using Handle = std::shared_ptr<const Cache>;
  // Must end the compartments that use `path`. The cache is deleted once their handles are gone.
  using ExceededHandler = std::function<void(const std::string& path, const std::string& message)>;

  // `limits` must outlive this object, and may change.
  CacheBudget(Loop& loop, const std::string& state_path, uid_t uid, const Limits& limits, ExceededHandler on_exceeded);

  // Creates the cache if it does not exist, and marks it as used.
  Handle acquire(const Account& account, const std::string& server, const std::vector<std::string>& owners);

 private:
  void handle_release(const std::string& path);
  void check_free_space();
  void handle_scan_exit();

  Loop& loop_;
  std::string state_path_;
  std::string user_directory_;
  Account account_;  // of the last acquire()
  const Limits& limits_;
  ExceededHandler on_exceeded_;
  std::map<std::string, std::weak_ptr<const Cache>> caches_in_use_;
  std::set<std::string> exceeded_paths_;
  std::optional<uint64_t> measured_bytes_;
  uint64_t free_bytes_;
  uint64_t consumed_bytes_ = 0;  // the sum of the decreases in `free_bytes_` since the last scan started
  bool has_retired_cache_ = false;
  std::optional<ChildProcess> scan_;
  std::optional<Event> scan_exit_;
  Event timer_;
  CallbackGuard callback_guard_;
};

// At construction and then daily, a child deletes each cache, of any user, that has not been used for 30 days.
class CacheCollector {
 public:
  CacheCollector(Loop& loop, std::string state_path);

 private:
  void start_collection();

  Loop& loop_;
  std::string state_path_;
  std::optional<ChildProcess> child_;
  std::optional<Event> child_exit_;
  Event timer_;
};

}  // namespace papc
