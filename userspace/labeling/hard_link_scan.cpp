#include "labeling/hard_link_scan.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <system_error>

#include "base/directory.h"
#include "base/error.h"
#include "base/text.h"
#include "base/worker.h"

namespace papc {
namespace {

struct Names {
  uint32_t device = 0;
  std::set<Location> seen;
  nlink_t total = 0;
  Label any;
  Label all = Label(UINT64_MAX);
};

// Walks directory trees by descriptor, so that no path is too long, and records each hard-linked file and FIFO.
class TreeScanner {
 public:
  using Roots = std::set<std::string, std::less<>>;

  TreeScanner(const PathTable& places, const MountTable& mounts, PathAccess& access, const Roots& roots,
              HardLinkScan& result)
      : places_(places), mounts_(mounts), access_(access), roots_(roots), result_(result) {}

  void scan(const std::string& root) {
    path_ = root;
    visit(AT_FDCWD, root);
    const papc_place place = places_.at(mounts_.locate(root));
    const bool may_be_directory = !stack_.empty() || !access_.is_reachable(root);
    result_.has_labelled_names |=
        (place.flags & PAPC_WRITABLE) != 0 || (may_be_directory && (place.flags & PAPC_PUBLIC_NAMES) == 0);
    while (!stack_.empty()) {
      Directory& directory = stack_.back();
      if (directory.names.empty()) {
        stack_.pop_back();
        continue;
      }
      const std::string name = std::move(directory.names.back());
      directory.names.pop_back();
      path_.resize(directory.path_size);
      path_.append("/").append(name);
      // Another root has a scan of its own.
      if (!roots_.contains(path_)) visit(directory.fd.get(), name);
    }
  }

  const std::map<std::pair<dev_t, ino_t>, Names>& get_files() const { return files_; }

 private:
  struct Directory {
    Fd fd;
    size_t path_size;
    std::vector<std::string> names;  // not yet visited
  };

  void visit(int parent, const std::string& name) {
    if (++result_.files % 32 == 0) give_way();
    if (!access_.is_reachable(path_)) return skip_mount();
    struct stat status{};
    if (fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return record_error(errno);
    if (!S_ISDIR(status.st_mode)) return record_file(status);
    if (is_kernel_path(path_)) return;
    Fd fd = open_subdirectory(parent, name);
    if (!fd) return record_error(errno);
    auto names = list_directory(fd.get());
    if (!names) return record_error(names.error());
    stack_.push_back({std::move(fd), path_ == "/" ? 0 : path_.size(), std::move(*names)});
  }

  void record_file(const struct stat& status) {
    if (status.st_nlink < 2 && !S_ISFIFO(status.st_mode)) return;
    Location location = mounts_.locate(path_);
    const Label label(places_.at(location).label);
    if (S_ISFIFO(status.st_mode) && !label.empty()) result_.fifos.push_back(path_);
    Names& names = files_[{status.st_dev, status.st_ino}];
    names.device = location.device;
    names.seen.insert(std::move(location));
    names.total = status.st_nlink;
    names.any |= label;
    names.all = names.all & label;
  }

  void skip_mount() { result_.skipped_mount_points.insert(mounts_.mount_at(path_).point); }

  void record_error(int error) {
    if (is_absent_error(error) || !result_.error.empty()) return;
    if (access_.exclude_after_error(path_)) return skip_mount();
    result_.error =
        "reading " + printable(path_.substr(0, PATH_MAX / 2)) + " failed: " + std::generic_category().message(error);
  }

  const PathTable& places_;
  const MountTable& mounts_;
  PathAccess& access_;
  const Roots& roots_;
  HardLinkScan& result_;
  std::string path_;  // of the file being visited
  std::vector<Directory> stack_;
  std::map<std::pair<dev_t, ino_t>, Names> files_;
};

}  // namespace

HardLinkScan scan_hard_links(const PathTable& places, const MountTable& mounts, PathAccess& access) {
  TreeScanner::Roots roots;
  for (const PathRule& rule : places.rules()) {
    if (rule.place.label != 0 && papc_is_reported(rule.place)) roots.insert(rule.path);
  }

  HardLinkScan result;
  TreeScanner scanner(places, mounts, access, roots, result);
  for (const std::string& root : roots) scanner.scan(root);
  for (const auto& [file, names] : scanner.get_files()) {
    const bool mixed = names.seen.size() < names.total || names.any != names.all;
    if (mixed && !names.any.empty()) result.linked[{names.device, file.second}] |= names.any;
  }
  return result;
}

void require_exact_case(const PathTable& places, PathAccess& access) {
  std::set<std::string_view> tried;
  for (const PathRule& rule : places.rules()) {
    if (rule.place.label == 0) continue;
    for (std::string_view path = rule.path; path != "/" && tried.insert(path).second; path = parent_of(path)) {
      const std::string exact(path);
      std::string other = exact;
      for (size_t i = other.rfind('/'); i < other.size(); ++i) {
        if (std::isalpha(static_cast<unsigned char>(other[i])) != 0) other[i] ^= 'a' ^ 'A';
      }
      struct stat a{}, b{};
      if (other != exact && access.is_reachable(exact) && access.is_reachable(other) && lstat(other.c_str(), &b) == 0 &&
          lstat(exact.c_str(), &a) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino &&
          (S_ISDIR(a.st_mode) || a.st_nlink == 1)) {
        throw Error(
            printable(exact) + " is in a directory that ignores letter case, where a label on a path cannot hold",
            "Label the whole mount, or move the place");
      }
    }
  }
}

}  // namespace papc
