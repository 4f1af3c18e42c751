#include "report/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "base/fd.h"

namespace papc::report {
namespace {

// What a reader leaves in a pipe is lost with it. The kernel has no event for an empty pipe, so this looks often.
void await_reader(int pipe) {
  for (bool has_left = false;;) {
    int unread = 0;
    check(ioctl(pipe, FIONREAD, &unread), "write the output");
    if (unread == 0) return;
    if (has_left) fail("write the output", EPIPE);
    pollfd hangup{pipe, 0, 0};
    has_left = poll(&hangup, 1, 2) > 0;
  }
}

}  // namespace

void deliver(int fd, std::string_view bytes) {
  struct stat status{};
  if (!write_all(fd, bytes) || fstat(fd, &status) != 0) fail("write the output");
  if (S_ISREG(status.st_mode)) check(fdatasync(fd), "write the output");
  if (S_ISFIFO(status.st_mode)) await_reader(fd);
}

void replace_file(const std::string& path, std::string_view bytes) {
  // A rename would put the file in place of /dev/null or /dev/stdout.
  if (struct stat old{}; lstat(path.c_str(), &old) == 0 && !S_ISREG(old.st_mode))
    throw Error(path + " is not a regular file", "Name a file to make or replace");
  std::string draft = path + ".XXXXXX";
  const Fd file(mkostemp(draft.data(), O_CLOEXEC));
  if (file && write_all(file.get(), bytes) && fsync(file.get()) == 0 && rename(draft.c_str(), path.c_str()) == 0)
    return;
  const int error = errno;
  if (file) unlink(draft.c_str());
  fail("write " + path, error);
}

}  // namespace papc::report
