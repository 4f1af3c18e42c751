#include "labeling/target_file.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <climits>

#include "base/error.h"
#include "labeling/fingerprint.h"
#include "labeling/target_path.h"

namespace papc {
namespace {

constexpr uint64_t max_hashed_bytes = 16 << 20;

}  // namespace

TargetFile examine_target_file(std::string_view path, const PathTable& paths, const MountTable& mounts) {
  const std::string real = resolve_target_path(path).value_or("");
  if (real.empty() || real.size() >= PATH_MAX) throw Error("the path cannot be resolved");
  struct statx status{};
  const bool exists = statx(AT_FDCWD, real.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &status) == 0;
  TargetFile target{real, paths.at(mounts.locate(real), status.stx_ino)};
  if (!exists) return target;
  // The birth time, where the filesystem has one, distinguishes a reused inode number.
  target.identity = fingerprint(fmt::format("{} {} {} {} {}", status.stx_dev_major, status.stx_dev_minor,
                                            status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec));
  if (S_ISREG(status.stx_mode) && status.stx_size == 0) return target;
  const bool is_hashed =
      S_ISREG(status.stx_mode) && status.stx_size <= max_hashed_bytes && (target.place.flags & PAPC_WRITABLE) != 0;
  const Fd file(is_hashed ? open(real.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK) : -1);
  target.content_hash = file ? fingerprint(read_all(file.get())) : "unknown";
  return target;
}

}  // namespace papc
