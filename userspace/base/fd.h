// Owning file descriptors, and whole-file I/O.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace papc {

class Fd {
 public:
  Fd() = default;
  explicit Fd(long fd) : fd_(static_cast<int>(fd)) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  // Keeps errno, so that a failed call can still be reported while its descriptors go out of scope.
  void reset(int fd = -1) {
    const int error = errno;
    if (fd_ >= 0) close(fd_);
    fd_ = fd;
    errno = error;
  }

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd reader;
  Fd writer;
};

Pipe make_pipe();
Fd duplicate(int fd);
void set_nonblocking(int fd);
// Closes every descriptor above stderr but those given.
void close_all_except(std::vector<int> kept);

// The name under which this process can reopen `fd`.
std::string proc_path(int fd);
// A symbolic link's target, or "" if it has none that fits in PATH_MAX.
std::string read_link(int directory, const std::string& path);

// Opens with O_CLOEXEC, or throws.
Fd open_file(const std::string& path, int flags, unsigned mode = 0);
// Everything from the current offset on.
std::string read_all(int fd);
std::string read_file(const std::string& path);
// Blocks until all is written. False, with errno set, on failure.
bool write_all(int fd, std::string_view bytes);
void write_file(const std::string& path, std::string_view bytes, unsigned mode = 0600);

}  // namespace papc
