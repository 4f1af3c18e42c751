#include "base/path_fd.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

struct statx call_statx(int fd, unsigned mask) {
  struct statx status{};
  if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, mask, &status) == 0) return status;
  const int error = errno;
  fail("statx(\"" + printable(read_link(AT_FDCWD, proc_path(fd))) + "\")", error);
}

}  // namespace

Fd open_path(int directory, const std::string& path, uint64_t resolve, int flags) {
  open_how how{.flags = static_cast<uint64_t>(O_PATH | O_CLOEXEC | flags), .resolve = resolve};
  return Fd(syscall(SYS_openat2, directory, path.c_str(), &how, sizeof how));
}

struct statx get_file_status(int fd) { return call_statx(fd, STATX_TYPE | STATX_NLINK | STATX_INO | STATX_MNT_ID); }

bool is_same_file(int fd, int other_fd) {
  struct stat status{}, other{};
  return fstat(fd, &status) == 0 && fstat(other_fd, &other) == 0 && status.st_dev == other.st_dev &&
         status.st_ino == other.st_ino;
}

// The kernel fills in the mount id whatever the mask is.
uint64_t get_mount_id(int fd) { return call_statx(fd, 0).stx_mnt_id; }

}  // namespace papc
