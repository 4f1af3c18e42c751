#include "policy/host.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace papc::policy {
namespace {

template <typename Entry>
bool is_missing(int (*look_up)(const char*, Entry*, char*, size_t, Entry**), const std::string& name) {
  Entry entry{};
  Entry* found = nullptr;
  std::array<char, 4096> storage;  // too small only for an entry that exists
  const int error = look_up(name.c_str(), &entry, storage.data(), storage.size(), &found);
  return found == nullptr && (error == 0 || error == ENOENT || error == ESRCH);
}

}  // namespace

bool user_is_missing(const std::string& name) { return is_missing(getpwnam_r, name); }

bool group_is_missing(const std::string& name) { return is_missing(getgrnam_r, name); }

bool path_is_missing(const std::string& path) {
  return access(path.c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

}  // namespace papc::policy
