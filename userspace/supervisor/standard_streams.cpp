#include "supervisor/standard_streams.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "base/error.h"
#include "base/stream_kind.h"
#include "base/text.h"

namespace papc {
namespace {

struct Redirection {
  std::string path;
  papc_place place;
};

// Whether `path` locates the file with this `status`. A descriptor's path is relative to its own mount, which may have
// been detached or covered, or may belong to another mount namespace.
bool is_located_by(const std::string& path, const struct statx& status, const MountTable& mounts) {
  if (mounts.mount_at(path).id == status.stx_mnt_id) return true;
  struct stat named{};
  return lstat(path.c_str(), &named) == 0 && named.st_ino == status.stx_ino &&
         named.st_dev == makedev(status.stx_dev_major, status.stx_dev_minor);
}

// Empty if `fd` is a pipe, socket or terminal.
std::optional<Redirection> find_redirection(int fd, const PathTable& paths, const MountTable& mounts) {
  const struct statx status = get_file_status(fd);
  std::string path = read_link(AT_FDCWD, proc_path(fd));
  if (path.empty()) throw Error("a standard stream is a file whose path is too long to place");
  if (!path.starts_with('/') || S_ISCHR(status.stx_mode)) return {};
  if (!is_located_by(path, status, mounts)) {
    if (path.starts_with("/memfd:")) return {};
    throw Error("a standard stream is the file " + printable(path) + " on a mount that the daemon does not have there",
                "Its label is unknown, so pass it through a pipe, or open it by its present path");
  }
  const papc_place place = paths.find_for_descriptor(mounts.locate(path), status.stx_ino);
  return Redirection{std::move(path), place};
}

}  // namespace

Fd reopen_stream(int fd, int stream) {
  const int access = stream == STDIN_FILENO ? O_RDONLY : O_WRONLY;
  if (access == O_WRONLY && is_null_device(fd)) return open_file("/dev/null", O_WRONLY);
  const int mode = fcntl(fd, F_GETFL) & (O_ACCMODE | O_PATH);
  if (!is_relayable(fd) || (mode != access && mode != O_RDWR)) {
    throw Error(std::string(std::array{"stdin", "stdout", "stderr"}.at(stream)) +
                " must be a pipe or Unix stream socket that is open for " +
                (access == O_RDONLY ? "reading" : "writing"));
  }
  return is_pipe(fd) ? open_file(proc_path(fd), access | O_NONBLOCK) : duplicate(fd);
}

Label check_redirections(const SupervisorContext& context, const ipc::Launch& request, const PathTable& paths,
                         const MountTable& host, ipc::LaunchResult& result) {
  const auto refuse = [&](papc_verdict verdict, const std::string& cause, const std::string& remedy) {
    if (!context.mode.permits(verdict)) throw Error(cause, remedy);
    result.unenforced_verdict = verdict;
  };
  Label cap(PAPC_ANY_LABEL);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const auto file = find_redirection(request.original_streams.at(stream).get(), paths, host);
    if (!file) continue;
    const std::string path = printable(file->path);
    const Label file_label(file->place.label);
    const Label label = request.label | result.input_label;
    const uint32_t flags = file->place.flags;
    if ((flags & PAPC_IS_HIDDEN) != 0) throw Error(path + " is papc's own, and closed to compartments");
    if (stream == STDIN_FILENO) {
      if (const Label uncleared = file_label - request.lease.clearance; !uncleared.empty()) {
        refuse(PAPC_ABOVE_CEILING, "the input " + path + " belongs to " + context.policy.join(uncleared, ", "),
               "Use --as with a principal cleared for it");
      }
      result.input_label = file_label;
    } else if ((flags & PAPC_LISTED) != 0 && (flags & (PAPC_WRITABLE | PAPC_IS_LINKED)) != PAPC_WRITABLE) {
      refuse(PAPC_READ_ONLY, "the output " + path + " is in a read-only place", "Redirect it elsewhere");
    } else if (stream == STDERR_FILENO) {
      result.stderr_limit = file_label;
    } else if (!label.within(file_label)) {
      refuse(PAPC_WRITE_DOWN,
             "the command would start with data of " + context.policy.join(label - file_label, ", ") +
                 ", which may not go to " + path,
             "Redirect the output to a place with that label, or run `papc conversation end`");
    } else {
      cap = file_label;
    }
  }
  return cap;
}

}  // namespace papc
