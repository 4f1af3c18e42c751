#include "cli/state_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

void set_owner(const std::filesystem::path& path, const Account& owner) {
  check(lchown(path.c_str(), owner.uid, owner.gid), "set the owner of " + path.native());
}

}  // namespace

StateDirectory::StateDirectory(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) fail("create the state directory " + path, error.value());
  path_ = std::filesystem::canonical(path);
  lock_ = open_file(path_, O_RDONLY | O_DIRECTORY);
  const auto has_entry = [&](const char* name) { return std::filesystem::exists(path_ + name); };
  if (!std::filesystem::is_empty(path_) &&
      std::ranges::none_of(std::array{"/cgroup", "/store/manifest", "/store/labels.db"}, has_entry)) {
    throw Error(path_ + " holds files that are not papc's", "Give --state a directory of its own");
  }
  // A daemon that has just been killed may hold the lock for a moment.
  for (int tries = 0; flock(lock_.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (tries == 100) throw Error("another daemon is using " + path_, "Stop it, or give this one its own --state");
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  set_owner(path_, {});
  std::filesystem::permissions(path_, std::filesystem::perms::owner_all);
  open_file(path_ + "/cgroup", O_WRONLY | O_CREAT, 0600);
}

std::string StateDirectory::create_store(const Account& mediator) const {
  const std::filesystem::path store = path_ + "/store";
  std::filesystem::create_directory(store);
  std::filesystem::permissions(store, std::filesystem::perms::owner_all);
  set_owner(store, mediator);
  for (const auto& file : std::filesystem::directory_iterator(store)) set_owner(file, mediator);
  return store;
}

// Releases up to 0.2.0 wrote no marker. They created cache/ at the first launch.
bool StateDirectory::was_initialized() const {
  return std::filesystem::exists(path_ + "/initialized") || std::filesystem::exists(path_ + "/cache");
}

void StateDirectory::mark_initialized() const {
  if (std::filesystem::exists(path_ + "/initialized")) return;
  // The entry of store/ must reach the disk before the marker does.
  check(fsync(lock_.get()), "sync " + path_);
  write_file(path_ + "/initialized", "");
}

}  // namespace papc
