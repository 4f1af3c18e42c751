#include "base/fd.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/error.h"

namespace papc {

Pipe make_pipe() {
  std::array<int, 2> ends{};
  check(pipe2(ends.data(), O_CLOEXEC), "create a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd duplicate(int fd) { return Fd(check(fcntl(fd, F_DUPFD_CLOEXEC, 3), "duplicate a descriptor")); }

void set_nonblocking(int fd) {
  check(fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK), "make a descriptor non-blocking");
}

void close_all_except(std::vector<int> kept) {
  std::ranges::sort(kept);
  int first = STDERR_FILENO + 1;
  for (const int fd : kept) {
    if (fd > first) check(close_range(first, fd - 1, 0), "close inherited descriptors");
    first = std::max(first, fd + 1);
  }
  check(close_range(first, UINT_MAX, 0), "close inherited descriptors");
}

std::string proc_path(int fd) { return "/proc/self/fd/" + std::to_string(fd); }

std::string read_link(int directory, const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlinkat(directory, path.c_str(), target.data(), target.size());
  return size > 0 && size < PATH_MAX ? std::string(target.data(), size) : std::string();
}

Fd open_file(const std::string& path, int flags, unsigned mode) {
  Fd fd(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (const int error = errno; !fd) fail("open " + path, error);
  return fd;
}

std::string read_all(int fd) {
  std::string bytes;
  std::array<char, 16384> chunk;
  while (const ssize_t size = check(TEMP_FAILURE_RETRY(read(fd, chunk.data(), chunk.size())), "read a file")) {
    bytes.append(chunk.data(), size);
  }
  return bytes;
}

std::string read_file(const std::string& path) { return read_all(open_file(path, O_RDONLY).get()); }

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = write(fd, bytes.data(), bytes.size());
    if (size >= 0) {
      bytes.remove_prefix(size);
    } else if (errno == EAGAIN) {
      pollfd room{fd, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

void write_file(const std::string& path, std::string_view bytes, unsigned mode) {
  if (!write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, mode).get(), bytes)) fail("write " + path);
}

}  // namespace papc
