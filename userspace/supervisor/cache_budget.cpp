#include "supervisor/cache_budget.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/directory.h"
#include "base/directory_tree.h"
#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds cache_check_interval{1};
constexpr std::chrono::days max_cache_idle_time{30};
// No server's or owner's name starts with '@'.
constexpr const char* cache_lock_name = "@used";
constexpr std::string_view retired_cache_prefix = "@retired-";

Fd open_cache_lock(const fs::path& cache) {
  return open_file(cache.parent_path() / cache_lock_name, O_RDONLY | O_CREAT, 0600);
}

// Renames `cache` for deletion, unless it is in use. Returns the new path.
std::optional<fs::path> retire_cache(const fs::path& cache) {
  const Fd lock = open_cache_lock(cache);
  struct stat status{};
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 || lstat(cache.c_str(), &status) != 0) return {};
  const fs::path retired = cache.parent_path() / fmt::format("{}{}", retired_cache_prefix, status.st_ino);
  return rename(cache.c_str(), retired.c_str()) == 0 ? std::optional(retired) : std::nullopt;
}

void delete_cache(const fs::path& retired) {
  const Fd directory = open_subdirectory(AT_FDCWD, retired);
  struct stat status{};
  if (fstat(directory.get(), &status) != 0) return;
  // What cannot be deleted stays, and the next scan retries it.
  std::ignore = ChildProcess({.account = Account{status.st_uid, status.st_gid}, .kept_fds = {directory.get()}}, [&] {
                  remove_contents(directory.get());
                  return "";
                }).wait_for_result();
  rmdir(retired.c_str());
}

// Appends the caches below `directory`, which only root can write, and deletes those that are retired.
void list_caches(const fs::path& directory, std::vector<std::pair<fs::file_time_type, fs::path>>& caches) {
  std::error_code error;
  for (const fs::path& path : std::vector<fs::path>(fs::directory_iterator(directory, error), {})) {
    const std::string name = path.filename();
    if (name == "@") {
      open_cache_lock(path);  // a cache of 0.2.0 has none, and counts as used now
      caches.emplace_back(fs::last_write_time(directory / cache_lock_name), path);
    }
    if (name.starts_with(retired_cache_prefix)) delete_cache(path);
    if (!name.starts_with('@')) list_caches(path, caches);
  }
}

// The capability keeps a directory of mode 000 from hiding its size. A tree that cannot be measured counts as too
// large.
uint64_t measure_cache(const fs::path& cache, const Account& account, uint64_t max_bytes) {
  const Fd directory = open_subdirectory(AT_FDCWD, cache);
  if (!directory) return 0;
  ChildProcess child({.account = account, .kept_fds = {directory.get()}, .kept_capability = CAP_DAC_READ_SEARCH},
                     [&] { return std::to_string(measure_disk_usage(directory.get()).value_or(max_bytes + 1)); });
  const auto result = child.wait_for_result();
  if (!result) throw Error(result.error());
  return to_number(*result);
}

// Deletes idle caches, least recently used first, until at most `max_bytes` remain. Returns lines: the remaining size,
// then the largest caches in use, as many as must also be deleted.
std::string enforce_cache_budget(const fs::path& directory, const Account& account, uint64_t max_bytes) {
  setpriority(PRIO_PROCESS, 0, 10);
  std::vector<std::pair<fs::file_time_type, fs::path>> caches;
  list_caches(directory, caches);
  std::ranges::sort(caches);
  std::vector<std::pair<uint64_t, fs::path>> sizes;
  uint64_t total_bytes = 0;
  for (const auto& [time, path] : caches)
    total_bytes += sizes.emplace_back(measure_cache(path, account, max_bytes), path).first;
  for (auto& [size, path] : sizes) {
    const auto retired = total_bytes > max_bytes ? retire_cache(path) : std::nullopt;
    if (!retired) continue;
    delete_cache(*retired);
    total_bytes -= std::exchange(size, 0);
  }
  std::string report = std::to_string(total_bytes);
  std::ranges::sort(sizes, std::greater{});
  for (auto entry = sizes.begin(); total_bytes > max_bytes; total_bytes -= entry++->first)
    report += "\n" + entry->second.native();
  return report;
}

std::string delete_unused_caches(const fs::path& directory) {
  std::vector<std::pair<fs::file_time_type, fs::path>> caches;
  list_caches(directory, caches);
  for (const auto& [time, path] : caches) {
    if (fs::file_time_type::clock::now() - time < max_cache_idle_time) continue;
    if (const auto retired = retire_cache(path)) delete_cache(*retired);
  }
  return "";
}

void warn_of_failed_scan(std::string_view cause) {
  spdlog::warn("a scan of the caches failed, and will be retried: {}", cause);
}

uint64_t read_free_bytes(const std::string& path) {
  std::error_code error;
  return fs::space(path, error).free;
}

}  // namespace

CacheBudget::CacheBudget(Loop& loop, const std::string& state_path, uid_t uid, const Limits& limits,
                         ExceededHandler on_exceeded)
    : loop_(loop),
      state_path_(state_path),
      user_directory_(fmt::format("{}/cache/{}", state_path, uid)),
      limits_(limits),
      on_exceeded_(std::move(on_exceeded)),
      free_bytes_(read_free_bytes(state_path)),
      timer_(loop, [this] { check_free_space(); }) {}

CacheBudget::Handle CacheBudget::acquire(const Account& account, const std::string& server,
                                         const std::vector<std::string>& owners) {
  account_ = account;
  fs::path path = fs::path(user_directory_) / server;
  for (const std::string& owner : owners) path /= owner;
  path /= "@";
  if (const auto found = caches_in_use_.find(path); found != caches_in_use_.end()) return found->second.lock();

  fs::create_directories(path.parent_path());
  // A compartment of root has no capability, so this keeps it from reading the links in labelled caches.
  fs::permissions(state_path_ + "/cache", fs::perms::none);
  Fd lock = open_cache_lock(path);
  check(TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_SH)), "lock the cache " + path.native());
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) fail("create the cache " + path.native());
  check(lchown(path.c_str(), account_.uid, account_.gid), "set the owner of " + path.native());
  futimens(lock.get(), nullptr);

  const auto on_release = callback_guard_.guard([this, path] { handle_release(path); });
  Handle handle(new Cache{path, std::move(lock)}, [on_release](const Cache* cache) {
    futimens(cache->lock.get(), nullptr);
    flock(cache->lock.get(), LOCK_UN);  // a forked child may still have a copy of the descriptor
    delete cache;
    on_release();
  });
  caches_in_use_[path] = handle;
  if (!timer_.armed()) timer_.arm_after(cache_check_interval);
  return handle;
}

void CacheBudget::handle_release(const std::string& path) {
  caches_in_use_.erase(path);
  try {
    if (exceeded_paths_.erase(path) != 0 && retire_cache(path)) has_retired_cache_ = true;
  } catch (const Error&) {
    measured_bytes_.reset();  // the next scan deletes it as an idle cache
  }
}

void CacheBudget::check_free_space() {
  const uint64_t previous_bytes = std::exchange(free_bytes_, read_free_bytes(state_path_));
  consumed_bytes_ += previous_bytes - std::min(previous_bytes, free_bytes_);
  if (scan_ || !caches_in_use_.empty()) timer_.arm_after(cache_check_interval);

  const uint64_t max_bytes = limits_.cache_bytes;
  const uint64_t headroom_bytes = max_bytes - std::min(max_bytes, measured_bytes_.value_or(max_bytes));
  if (scan_ || (!has_retired_cache_ && consumed_bytes_ < std::max(headroom_bytes, max_bytes / 256))) return;
  try {
    scan_.emplace(ChildProcess::Options{}, [&] { return enforce_cache_budget(user_directory_, account_, max_bytes); });
  } catch (const Error& error) {
    return warn_of_failed_scan(error.what());
  }
  consumed_bytes_ = 0;
  has_retired_cache_ = false;
  scan_exit_.emplace(loop_, scan_->get_pidfd(), Event::On::readable, [this] { handle_scan_exit(); }).arm();
}

void CacheBudget::handle_scan_exit() {
  scan_exit_.reset();
  const auto report = scan_->wait_for_result();
  scan_.reset();
  measured_bytes_.reset();
  if (!report) return warn_of_failed_scan(report.error());
  const auto lines = split(*report, '\n');
  measured_bytes_ = to_number(lines.front());
  const std::string message = fmt::format(
      "the caches of uid {} exceed {} MB, so this server's cache is deleted. Write less to $XDG_CACHE_HOME, or raise "
      "\"limits.cache\" in the policy",
      account_.uid, limits_.cache_bytes >> 20);
  for (size_t index = 1; index < lines.size(); ++index) {
    const std::string path(lines[index]);
    exceeded_paths_.insert(path);
    caches_in_use_.contains(path) ? on_exceeded_(path, message) : handle_release(path);
  }
  if (!timer_.armed()) timer_.arm_after(cache_check_interval);
}

CacheCollector::CacheCollector(Loop& loop, std::string state_path)
    : loop_(loop), state_path_(std::move(state_path)), timer_(loop, [this] { start_collection(); }) {
  timer_.arm_after(std::chrono::days(fs::exists(state_path_ + "/cache") ? 0 : 1));
}

void CacheCollector::start_collection() {
  timer_.arm_after(std::chrono::days(1));
  if (child_) return;
  try {
    child_.emplace(ChildProcess::Options{}, [this] { return delete_unused_caches(state_path_ + "/cache"); });
  } catch (const Error& error) {
    return warn_of_failed_scan(error.what());
  }
  const auto handle_exit = [this] {
    child_exit_.reset();
    if (const auto result = child_->wait_for_result(); !result) warn_of_failed_scan(result.error());
    child_.reset();
  };
  child_exit_.emplace(loop_, child_->get_pidfd(), Event::On::readable, handle_exit).arm();
}

}  // namespace papc
