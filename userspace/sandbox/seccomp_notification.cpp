#include "sandbox/seccomp_notification.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <array>
#include <climits>
#include <csignal>
#include <optional>

#include "base/path_fd.h"
#include "base/text.h"

namespace papc {
namespace {

std::string path_of(const Fd& fd) { return read_link(AT_FDCWD, proc_path(fd.get())); }

}  // namespace

Target describe_file(Fd file) {
  Target target{.status = get_file_status(file.get()), .path = path_of(file)};
  target.file = std::move(file);
  return target;
}

bool SeccompNotification::is_pending() const {
  return ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &notice_.id) == 0;
}

void SeccompNotification::copy_umask() const {
  static std::optional<mode_t> current;  // only init's first thread creates files
  if (const mode_t mask = thread_->read_umask(); std::exchange(current, mask) != mask) umask(mask);
}

void SeccompNotification::send_signal(int number) const { syscall(SYS_tkill, notice_.pid, number); }

uint64_t SeccompNotification::read_max_file_size() const {
  rlimit limit{};
  check_call(prlimit(static_cast<pid_t>(notice_.pid), RLIMIT_FSIZE, nullptr, &limit));
  return limit.rlim_cur;
}

std::string SeccompNotification::string_at(uint64_t address) const {
  constexpr size_t step = 256;  // divides the page size, so that no read runs from the string into an unmapped page
  std::string text;
  while (text.size() < PATH_MAX) {
    std::array<char, step> chunk;
    const size_t size = step - (address + text.size()) % step;
    read(address + text.size(), std::as_writable_bytes(std::span(chunk.data(), size)));
    const std::string_view piece(chunk.data(), size);
    text += piece.substr(0, piece.find('\0'));
    if (piece.contains('\0') && text.size() < PATH_MAX) return text;
  }
  throw CallFailure{ENAMETOOLONG};
}

void SeccompNotification::read(uint64_t address, std::span<std::byte> bytes) const {
  const iovec here{bytes.data(), bytes.size()};
  const iovec there{reinterpret_cast<void*>(address), bytes.size()};
  if (process_vm_readv(static_cast<pid_t>(notice_.pid), &here, 1, &there, 1, 0) != std::ssize(bytes))
    throw CallFailure{EFAULT};
}

void SeccompNotification::write(uint64_t address, std::string_view bytes) const {
  const iovec here{const_cast<char*>(bytes.data()), bytes.size()};
  const iovec there{reinterpret_cast<void*>(address), bytes.size()};
  if (process_vm_writev(static_cast<pid_t>(notice_.pid), &here, 1, &there, 1, 0) != std::ssize(bytes))
    throw CallFailure{EFAULT};
}

Fd SeccompNotification::descriptor(int fd) const {
  if (fd == AT_FDCWD) return Fd(check_call(openat(thread_->get_directory(), "cwd", O_PATH | O_CLOEXEC)));
  return Fd(check_call(syscall(SYS_pidfd_getfd, thread_->get_pidfd(), fd, 0)));
}

Target SeccompNotification::find(int fd) const { return describe_file(descriptor(fd)); }

Target SeccompNotification::find(int directory, const std::string& path, bool follow) const {
  constexpr int max_links = 40;
  return walk(path.starts_with('/') ? Fd() : descriptor(directory), path, follow, max_links);
}

int SeccompNotification::error_if_no_link(int directory, const std::string& path) const {
  if (open_path(path.starts_with('/') ? AT_FDCWD : descriptor(directory).get(), path, RESOLVE_NO_SYMLINKS))
    return EINVAL;
  return errno == ENOENT ? ENOENT : 0;
}

// The kernel does the walking, but never through /proc's links: there "self" is init, and they lead to its descriptors.
Target SeccompNotification::walk(Fd base, std::string path, bool follow, int links_left) const {
  if (path.empty()) throw CallFailure{ENOENT};
  if (links_left == 0) throw CallFailure{ELOOP};
  const bool trailing_slash = path.ends_with('/');
  path.erase(path.find_last_not_of('/') + 1);
  if (path.empty()) path = "/.";
  const size_t name_at = path.rfind('/') + 1;
  const std::string above = name_at == 0 ? "." : path.substr(0, name_at);
  const std::string name = path.substr(name_at);

  Fd parent = open_path(base.get(), above, RESOLVE_NO_MAGICLINKS, O_DIRECTORY);
  if (!parent && name_at > 1 && (errno == ELOOP || above.contains("fd/"))) {
    parent = walk(std::move(base), above, true, links_left / 2).file;
    errno = ENOENT;
  }
  check_call(parent.get());
  std::string parent_path = path_of(parent);
  if (is_within(parent_path, "/proc/1")) {
    const bool thread = is_within(parent_path, "/proc/1/task/1");
    parent_path = thread
                      ? rebase(parent_path, "/proc/1/task/1", own_directory() + "/task/" + std::to_string(notice_.pid))
                      : rebase(parent_path, "/proc/1", own_directory());
    parent = open_path(AT_FDCWD, parent_path, RESOLVE_NO_SYMLINKS, O_DIRECTORY);
    check_call(parent.get());
  }

  Fd file(openat(parent.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!file && errno != ENOENT) throw CallFailure{errno};
  Target target = file ? describe_file(std::move(file)) : Target{.status = get_file_status(parent.get())};
  if (!target.file && !parent_path.empty()) target.path = rebase("/" + name, "/", parent_path);
  target.parent = std::move(parent);
  target.name = name;
  if (follow && target.file && S_ISLNK(target.status.stx_mode)) {
    target = is_within(parent_path, own_directory())
                 ? describe_file(Fd(check_call(openat(target.parent.get(), name.c_str(), O_PATH | O_CLOEXEC))))
                 : walk(duplicate(target.parent.get()), link_text(target), true, links_left - 1);
  }
  target.trailing_slash |= trailing_slash;
  return target;
}

std::string SeccompNotification::link_text(const Target& link) const {
  if (link.path == "/proc/self") return std::to_string(process());
  if (link.path == "/proc/thread-self") return std::to_string(process()) + "/task/" + std::to_string(notice_.pid);
  std::string text = read_link(link.file.get(), "");
  if (text.empty()) throw CallFailure{errno};
  return text;
}

std::string SeccompNotification::terminal() const {
  const std::string status = read_file(own_directory() + "/stat");
  const auto device = to_number(split(std::string_view(status).substr(status.rfind(')')), ' ').at(5));
  if (device == 0) throw CallFailure{ENXIO};
  return "/dev/pts/" + std::to_string(minor(device));
}

// The kernel allocates the lowest unused number, so the search starts at the highest.
void SeccompNotification::require_free_descriptors(int count) const {
  rlimit limit{};
  check_call(prlimit(process(), RLIMIT_NOFILE, nullptr, &limit));
  for (rlim_t number = limit.rlim_cur; number > 0 && count > 0; --number) {
    if (!Fd(syscall(SYS_pidfd_getfd, thread_->get_pidfd(), number - 1, 0))) --count;
  }
  if (count > 0) throw CallFailure{EMFILE};
}

int SeccompNotification::install(int file, bool close_on_exec) const {
  seccomp_notif_addfd addition{
      .id = notice_.id, .srcfd = static_cast<uint32_t>(file), .newfd_flags = close_on_exec ? O_CLOEXEC : 0U};
  return static_cast<int>(check_call(ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &addition)));
}

// These fail only if the caller has died meanwhile.
void SeccompNotification::finish(long result) const {
  seccomp_notif_resp response{
      .id = notice_.id, .val = result < 0 ? 0 : result, .error = result < 0 ? static_cast<int>(result) : 0};
  ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void SeccompNotification::let_through() const {
  seccomp_notif_resp response{.id = notice_.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

}  // namespace papc
