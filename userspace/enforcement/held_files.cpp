#include "enforcement/held_files.h"

#include <fcntl.h>

#include <filesystem>

namespace papc {

std::string find_held_file(const Compartment& compartment) {
  if (!compartment.mounts) return {};
  for (const pid_t pid : compartment.cgroup.list_processes()) {
    for (const char* directory : {"/fd", "/map_files"}) {
      std::error_code ignored;
      for (std::filesystem::directory_iterator link("/proc/" + std::to_string(pid) + directory, ignored), end;
           link != end; link.increment(ignored)) {
        // Each link's own mode says how the file is open.
        struct stat status{};
        if (lstat(link->path().c_str(), &status) != 0 || (status.st_mode & S_IWUSR) == 0) continue;
        std::string path = read_link(AT_FDCWD, link->path());
        const papc_place place =
            path.starts_with('/') ? compartment.paths->at(compartment.mounts->get_mounts().locate(path)) : papc_place{};
        if ((place.flags & PAPC_WRITABLE) != 0 && Label(place.label) == compartment.get_label()) return path;
      }
    }
  }
  return {};
}

}  // namespace papc
