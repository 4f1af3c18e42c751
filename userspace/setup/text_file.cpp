#include "setup/text_file.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "policy/limits.h"
#include "policy/safe_open.h"

namespace papc::setup {
namespace {

constexpr int reading = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;

// A new file beside `path`, removed unless it has been renamed.
class Draft {
 public:
  Draft(const std::string& path, std::string_view text, const std::string& action)
      : path_(path + ".papc-XXXXXX"), file_(check(mkostemp(path_.data(), O_CLOEXEC), action)) {
    if (write_all(fd(), text) && fsync(fd()) == 0) return;
    const int error = errno;
    unlink(path_.c_str());
    fail(action, error);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { unlink(path_.c_str()); }

  int fd() const { return file_.get(); }
  const char* path() const { return path_.c_str(); }

 private:
  std::string path_;
  Fd file_;
};

// Of those that the caller may not set, such as a security label, the new file has its directory's default.
void copy_attributes(int from, int to) {
  constexpr size_t most_bytes = 65536;
  fremovexattr(to, "system.posix_acl_access");
  std::string names(most_bytes, '\0');
  names.resize(std::max<ssize_t>(flistxattr(from, names.data(), names.size()), 0));
  std::string value(most_bytes, '\0');
  for (const std::string_view each : split(names, '\0')) {
    const std::string name(each);
    const ssize_t size = fgetxattr(from, name.c_str(), value.data(), value.size());
    if (size >= 0) fsetxattr(to, name.c_str(), value.data(), size, 0);
  }
}

}  // namespace

TextFile::TextFile(const std::string& path)
    : path_(path),
      name_(printable(path)),
      file_(policy::open_safely(path, reading, policy::AccessCheck::if_linked, "read " + name_)) {
  check(fstat(file_.get(), &status_), "read " + name_);
  if (!S_ISREG(status_.st_mode)) throw Error(name_ + " is not a regular file", "Name the file itself");
  if (static_cast<size_t>(status_.st_size) > policy::max_file_size - 1)
    throw Error(name_ + " is 64 MiB or larger", "Check that it is the right file");
  text_ = read_all(file_.get());
}

void TextFile::replace(std::string_view text) const {
  const std::string action = "replace " + name_;
  if (status_.st_nlink > 1) {
    throw Error(name_ + " has another hard link, which would keep the old text",
                "Make one of the two a symbolic link, or a copy");
  }
  // Checks write access to the file, as the users who control a link to it.
  const Fd writable = policy::open_safely(path_, O_WRONLY | O_NONBLOCK, policy::AccessCheck::if_linked, action);
  struct stat now{};
  check(fstat(writable.get(), &now), action);
  const bool is_same_file = now.st_dev == status_.st_dev && now.st_ino == status_.st_ino;
  // The directory is held open, so that replacing it with a link cannot redirect the rename.
  const std::filesystem::path resolved = read_link(AT_FDCWD, proc_path(file_.get()));
  const Fd directory(check(open(resolved.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC), action));
  const std::string real = proc_path(directory.get()) / resolved.filename();
  const Draft draft(real, text, action);
  check(fchown(draft.fd(), status_.st_uid, status_.st_gid), "keep the owner of " + name_);
  copy_attributes(file_.get(), draft.fd());
  check(fchmod(draft.fd(), status_.st_mode & ALLPERMS), action);
  if (!is_same_file || lstat(real.c_str(), &now) != 0 || now.st_dev != status_.st_dev || now.st_ino != status_.st_ino ||
      now.st_size != status_.st_size || now.st_mtim.tv_sec != status_.st_mtim.tv_sec ||
      now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec) {
    throw Error(name_ + " was changed meanwhile, and has been left as it is", "Close the client, and try again");
  }
  check(rename(draft.path(), real.c_str()), action);
}

bool create_file(const std::string& path, std::string_view text) {
  const std::string action = "create " + printable(path);
  std::error_code reported_below;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), reported_below);
  const Draft draft(path, text, action);
  const mode_t mask = umask(0);
  umask(mask);
  check(fchmod(draft.fd(), 0644 & ~mask), action);
  if (link(draft.path(), path.c_str()) == 0) return true;
  if (errno != EEXIST) fail(action);
  return false;
}

std::string head_of(const std::string& path) {
  std::error_code missing;
  if (!std::filesystem::is_regular_file(path, missing)) return {};
  const Fd file(open(path.c_str(), reading));
  std::string head(65536, '\0');
  head.resize(std::max<ssize_t>(read(file.get(), head.data(), head.size()), 0));
  return head;
}

}  // namespace papc::setup
