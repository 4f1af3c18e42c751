#include "sandbox/syscall_emulator.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/error.h"
#include "base/path_fd.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "ipc/channel.h"

namespace papc {
namespace {

uint32_t device_of(const struct statx& status) { return kernel_device(status.stx_dev_major, status.stx_dev_minor); }

std::string entry_name(const Target& target) { return target.trailing_slash ? target.name + "/" : target.name; }

bool is_dots(const Target& target) { return target.name == "." || target.name == ".."; }

bool is_special(mode_t mode) { return !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode); }

// Removes `name` from `parent`, if it still refers to `file`.
void undo_create(int parent, const std::string& name, int file) {
  const Fd named = open_path(parent, name, 0, O_NOFOLLOW);
  if (named && get_file_status(named.get()).stx_ino == get_file_status(file).stx_ino) unlinkat(parent, name.c_str(), 0);
}

// Whether `error` depends on the directory's entries alone, so that the general route would give it too.
bool is_final_error(int error) { return error == ENOENT || error == EEXIST || error == ENOTEMPTY; }

}  // namespace

SyscallEmulator::SyscallEmulator(int engine, int host_root, std::vector<uint32_t> private_devices)
    : engine_(engine),
      host_root_(host_root),
      private_devices_(std::move(private_devices)),
      proc_device_(device_of(get_file_status(open_file("/proc", O_PATH).get()))) {
  // Pipes and memory files have no path, and can be reached only through the compartment's own descriptors.
  private_devices_.push_back(device_of(get_file_status(make_pipe().reader.get())));
  private_devices_.push_back(device_of(get_file_status(Fd(memfd_create("probe", MFD_CLOEXEC)).get())));
}

ipc::AccessQuery::File SyscallEmulator::describe_target(const Target& target) {
  ipc::AccessQuery::File file{.mount = target.status.stx_mnt_id, .inode = target.file ? target.status.stx_ino : 0};
  if (target.path.size() < file.path.size()) target.path.copy(file.path.data(), target.path.size());
  return file;
}

SyscallEmulator::Outcome SyscallEmulator::perform(const std::shared_ptr<const SeccompNotification>& call) {
  call_ = call;
  is_retry_ = false;
  // A raise that is tried and rolled back makes lower mounts read-only for a moment. A retry outlasts that.
  for (int tries_left = 16;; --tries_left) {
    try {
      return dispatch();
    } catch (const Retry&) {
      if (tries_left == 0) throw CallFailure{EAGAIN};
    } catch (const CallFailure& failure) {
      if (failure.error != EROFS || tries_left == 0) throw;
    }
  }
}

SyscallEmulator::Outcome SyscallEmulator::dispatch() {
  const auto a = [&](size_t index) { return call_->argument(index); };
  const auto n = [&](size_t index) { return static_cast<int>(call_->argument(index)); };
  const auto chmod_to = [](int mode) { return [=](const char* path) { return chmod(path, mode); }; };
  const auto chown_to = [](int uid, int gid) { return [=](const char* path) { return chown(path, uid, gid); }; };
  const auto node = [](int mode) { return (mode & S_IFMT) == 0 ? mode | S_IFREG : mode; };
  constexpr int here = AT_FDCWD;
  // clang-format off
  switch (call_->number()) {
    case SYS_openat: return open(n(0), a(1), n(2), n(3));
    case SYS_mkdirat: return {make(n(0), a(1), S_IFDIR | (n(2) & ALLPERMS))};
    case SYS_mknodat: return {make(n(0), a(1), node(n(2)), n(3))};
    case SYS_symlinkat: return {make(n(1), a(2), S_IFLNK, 0, call_->string_at(a(0)))};
    case SYS_unlinkat: return {remove(n(0), a(1), n(2))};
    case SYS_renameat: return {rename(n(0), a(1), n(2), a(3), 0)};
    case SYS_renameat2: return {rename(n(0), a(1), n(2), a(3), n(4))};
    case SYS_linkat: return {link(n(0), a(1), n(2), a(3), n(4))};
    case SYS_truncate: return {truncate(a(0), static_cast<off_t>(a(1)))};
    case SYS_fchmod: return {change_descriptor(n(0), [&](int file) { return fchmod(file, n(1)); })};
    case SYS_fchmodat: return {change_attributes(n(0), a(1), 0, chmod_to(n(2)))};
    case SYS_fchown: return {change_descriptor(n(0), [&](int file) { return fchown(file, n(1), n(2)); })};
    case SYS_fchownat: return {change_attributes(n(0), a(1), n(4), chown_to(n(2), n(3)))};
    case SYS_utimensat: return {set_times(n(0), a(1), a(2), n(3))};
    case SYS_readlinkat: return {read_link(n(0), a(1), a(2), n(3))};
    case SYS_getcwd: return {get_working_directory(a(0), a(1))};
    case SYS_getxattr: return {get_xattr(find_existing(here, a(0), 0), a(1), a(2), a(3))};
    case SYS_lgetxattr: return {get_xattr(find_existing(here, a(0), AT_SYMLINK_NOFOLLOW), a(1), a(2), a(3))};
    case SYS_listxattr: return {list_xattrs(find_existing(here, a(0), 0), a(1), a(2))};
    case SYS_llistxattr: return {list_xattrs(find_existing(here, a(0), AT_SYMLINK_NOFOLLOW), a(1), a(2))};
    case SYS_setxattr: return {set_xattr(find_existing(here, a(0), 0), a(1), a(2), a(3), n(4))};
    case SYS_lsetxattr: return {set_xattr(find_existing(here, a(0), AT_SYMLINK_NOFOLLOW), a(1), a(2), a(3), n(4))};
    case SYS_fsetxattr: return {set_xattr(call_->find(n(0)), a(1), a(2), a(3), n(4))};
    case SYS_removexattr: return {remove_xattr(find_existing(here, a(0), 0), a(1))};
    case SYS_lremovexattr: return {remove_xattr(find_existing(here, a(0), AT_SYMLINK_NOFOLLOW), a(1))};
    case SYS_fremovexattr: return {remove_xattr(call_->find(n(0)), a(1))};
    case SYS_inotify_add_watch: return {watch(n(0), a(1), n(2))};
    case SYS_socketpair: return {create_socket_pair(n(1) & ~SOCK_DGRAM, a(3))};
    case SYS_getsockopt: return {get_socket_option()};
    case SYS_sendfile: return transfer(n(1), a(2), n(0), 0, a(3), 0);
    case SYS_splice: return transfer(n(0), a(1), n(2), a(3), a(4), n(5));
    case SYS_connect: return use_address(PAPC_OP_CONNECT);
    case SYS_bind: return use_address(PAPC_OP_LISTEN);
#ifdef SYS_open  // arm64 has only the forms above
    case SYS_open: return open(here, a(0), n(1), n(2));
    case SYS_creat: return open(here, a(0), O_WRONLY | O_CREAT | O_TRUNC, n(1));
    case SYS_mkdir: return {make(here, a(0), S_IFDIR | (n(1) & ALLPERMS))};
    case SYS_mknod: return {make(here, a(0), node(n(1)), n(2))};
    case SYS_symlink: return {make(here, a(1), S_IFLNK, 0, call_->string_at(a(0)))};
    case SYS_unlink: return {remove(here, a(0), 0)};
    case SYS_rmdir: return {remove(here, a(0), AT_REMOVEDIR)};
    case SYS_rename: return {rename(here, a(0), here, a(1), 0)};
    case SYS_link: return {link(here, a(0), here, a(1), 0)};
    case SYS_chmod: return {change_attributes(here, a(0), 0, chmod_to(n(1)))};
    case SYS_chown: return {change_attributes(here, a(0), 0, chown_to(n(1), n(2)))};
    case SYS_lchown: return {change_attributes(here, a(0), AT_SYMLINK_NOFOLLOW, chown_to(n(1), n(2)))};
    case SYS_readlink: return {read_link(here, a(0), a(1), n(2))};
#endif
    default: throw CallFailure{ENOSYS};
  }
  // clang-format on
}

Target SyscallEmulator::find_existing(int directory, uint64_t path, int flags) const {
  const std::string text = call_->string_at(path);
  if (text.empty() && (flags & AT_EMPTY_PATH) != 0) return call_->find(directory);
  Target target = call_->find(directory, text, (flags & AT_SYMLINK_NOFOLLOW) == 0 || text.ends_with('/'));
  if (!target.file) throw CallFailure{ENOENT};
  if (target.trailing_slash && !S_ISDIR(target.status.stx_mode)) throw CallFailure{ENOTDIR};
  return target;
}

bool SyscallEmulator::is_private(const Target& target) const {
  return std::ranges::contains(private_devices_, device_of(target.status));
}

void SyscallEmulator::require_permission(papc_op op, const Target& target, const Target* destination, bool special) {
  if (destination != nullptr && device_of(target.status) != device_of(destination->status)) throw CallFailure{EXDEV};
  if (engine_ < 0 || is_private(target)) return;
  // In /proc, init would act with its own credentials and not the caller's.
  if (device_of(target.status) == proc_device_) {
    if (op == PAPC_OP_READLINK || op == PAPC_OP_WATCH) return;
    throw CallFailure{EACCES};
  }
  ipc::AccessQuery query{.op = op, .is_special_file = special, .file = describe_target(target)};
  if (destination != nullptr) query.destination = describe_target(*destination);
  send_query(query);
}

void SyscallEmulator::send_query(ipc::AccessQuery& query) {
  query.is_retry = is_retry_;
  const bool new_process = std::exchange(last_process_, call_->process()) != call_->process();
  const std::array pidfd{new_process ? call_->get_thread().get_pidfd() : -1};
  ipc::AccessResponse response;
  if (!send_message(engine_, query, std::span(pidfd).first(new_process ? 1 : 0)) ||
      !receive_message(engine_, response)) {
    throw CallFailure{EACCES};
  }
  call_->get_thread().host_pid = response.host_pid;
  if (response.has_delegation) delegated_.set_delegation(ipc::receive<ipc::Delegation>(engine_).value());
  if (response.must_retry) {
    is_retry_ |= !response.has_delegation;
    throw Retry{};
  }
  if (response.verdict != PAPC_ALLOW) throw CallFailure{papc_errno(response.verdict)};
}

// Checks a read of `target` that init performs without opening it. The compartment is raised as by an open.
void SyscallEmulator::require_readable(const Target& target) {
  if (device_of(target.status) == proc_device_) return;
  if (engine_ >= 0) return require_permission(S_ISDIR(target.status.stx_mode) ? PAPC_OP_LIST : PAPC_OP_READ, target);
  struct statfs unused{};
  if (fstatfs(target.file.get(), &unused) == 0 || errno != PAPC_READ_ALLOWED_ERRNO) throw CallFailure{EACCES};
}

// A working directory or an O_PATH descriptor is had with no open, and its name can be changed from a higher
// compartment. Telling that name is listing its directory, or the nearest ancestor that still exists.
void SyscallEmulator::require_readable_parent(std::string_view path) {
  while (path.starts_with('/') && path != "/") {
    path = parent_of(path);
    Fd directory = open_path(AT_FDCWD, std::string(path), RESOLVE_NO_SYMLINKS, O_DIRECTORY);
    if (directory) return require_readable(describe_file(std::move(directory)));
    if (!is_absent_error(errno)) throw CallFailure{errno};
  }
}

std::optional<long> SyscallEmulator::open_delegated(const DelegatedPath& path, int flags, mode_t mode) {
  const int own_flags = (flags & ~O_TRUNC) | O_NOCTTY;
  const bool close_on_exec = (flags & O_CLOEXEC) != 0;
  // Only an open for writing is refused on the read-only mounts of the copy. O_DIRECT can fail after creating the file.
  if ((flags & (O_DIRECTORY | O_DIRECT)) != 0 || ((flags & O_ACCMODE) != O_WRONLY && (flags & O_ACCMODE) != O_RDWR))
    return {};
  if ((flags & O_CREAT) != 0) {
    call_->copy_umask();
    if (const Fd file = delegated_.open_file(path.text, own_flags | O_EXCL, mode)) {
      try {
        if (!delegated_.report_change(*call_, PAPC_OP_CREATE, path)) throw Retry{};
        return call_->install(file.get(), close_on_exec);
      } catch (...) {
        undo_create(delegated_.open_parent(path).get(), path.get_name(), file.get());
        throw;
      }
    }
    if (errno != EEXIST || (flags & O_EXCL) != 0) return {};
  }
  const Fd existing = delegated_.open_file(path.text, O_PATH);
  if (!existing) return {};
  const struct statx status = get_file_status(existing.get());
  if (!S_ISREG(status.stx_mode) || (status.stx_attributes & STATX_ATTR_APPEND) != 0) return {};
  const Fd file(::open(proc_path(existing.get()).c_str(), (own_flags & ~(O_CREAT | O_NOFOLLOW)) | O_CLOEXEC, 0));
  if (!file || !delegated_.report_change(*call_, PAPC_OP_WRITE, path)) return {};
  const int number = call_->install(file.get(), close_on_exec);
  if ((flags & O_TRUNC) != 0) check_call(ftruncate(file.get(), 0));
  return number;
}

// A failed open must change nothing. Another thread can take the caller's last descriptor after the first check, so a
// file is truncated only after its descriptor is installed, and a created one is removed if that fails.
SyscallEmulator::Outcome SyscallEmulator::open(int directory, uint64_t path, int flags, mode_t mode) {
  const bool exclusive = (flags & O_CREAT) != 0 && (flags & O_EXCL) != 0;
  const bool close_on_exec = (flags & O_CLOEXEC) != 0;
  const std::string path_text = call_->string_at(path);
  if (const auto delegated = delegated_.find_path(*call_, directory, path_text)) {
    if (const auto result = open_delegated(*delegated, flags, mode)) return {*result};
  }
  call_->require_free_descriptors(1);
  Target target = call_->find(directory, path_text, (flags & O_NOFOLLOW) == 0 && !exclusive);
  const int own_flags = (flags & ~O_TRUNC) | O_CLOEXEC | O_NOCTTY;
  const mode_t type = target.status.stx_mode;

  if (!target.file) {
    if ((flags & O_CREAT) == 0) throw CallFailure{ENOENT};
    if (target.trailing_slash) throw CallFailure{EISDIR};
    require_permission(PAPC_OP_CREATE, target);
    call_->copy_umask();
    // Init's own copy is closed before the call returns, or running the new file could fail with ETXTBSY.
    const Fd file(openat(target.parent.get(), target.name.c_str(), own_flags | O_EXCL, mode));
    if (!file && errno == EEXIST && !exclusive) throw Retry{};
    check_call(file.get());
    try {
      return {call_->install(file.get(), close_on_exec)};
    } catch (const CallFailure&) {
      undo_create(target.parent.get(), target.name, file.get());
      throw;
    }
  }

  const bool unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  const bool writes = (flags & (O_ACCMODE | O_TRUNC)) != 0;
  if (exclusive) throw CallFailure{EEXIST};
  if (S_ISLNK(type)) throw CallFailure{ELOOP};
  if (unnamed) call_->copy_umask();
  if (S_ISDIR(type) && !unnamed) throw CallFailure{EISDIR};
  if (target.trailing_slash && !S_ISDIR(type)) throw CallFailure{ENOTDIR};
  std::string name = proc_path(target.file.get());
  // What the user may not open must not raise the compartment.
  if (access(name.c_str(), writes ? W_OK : R_OK) != 0 && errno != EROFS) throw CallFailure{errno};
  if (S_ISSOCK(type)) throw CallFailure{ENXIO};
  require_permission(writes ? PAPC_OP_WRITE : PAPC_OP_READ, target, nullptr, is_special(type));

  if (S_ISCHR(type) && makedev(target.status.stx_rdev_major, target.status.stx_rdev_minor) == makedev(5, 0))
    name = call_->terminal();
  const bool truncates = (flags & O_TRUNC) != 0 && S_ISREG(type);
  if (truncates && (target.status.stx_attributes & STATX_ATTR_APPEND) != 0) throw CallFailure{EPERM};
  const auto reopen = [=, call = call_, path_fd = std::make_shared<Fd>(std::move(target.file))] {
    const Fd file(check_call(::open(name.c_str(), own_flags & ~(O_CREAT | O_NOFOLLOW), mode)));
    const int number = call->install(file.get(), close_on_exec);
    if (truncates) check_call((flags & O_ACCMODE) == O_RDONLY ? ::truncate(name.c_str(), 0) : ftruncate(file.get(), 0));
    return number;
  };
  return S_ISFIFO(type) ? Outcome{.rest = reopen} : Outcome{reopen()};
}

std::optional<long> SyscallEmulator::change_delegated_entry(
    papc_op op, int directory, const std::string& path,
    const std::function<long(int parent, const char* name)>& change) {
  const auto entry = delegated_.find_path(*call_, directory, path);
  const Fd parent = entry ? delegated_.open_parent(*entry) : Fd();
  if (!entry || !parent) return {};
  if (change(parent.get(), entry->get_name()) < 0) return is_final_error(errno) ? std::optional(-errno) : std::nullopt;
  delegated_.report_change(*call_, op, *entry);
  return 0;
}

std::optional<long> SyscallEmulator::move_delegated_entry(
    papc_op op, int from_directory, const std::string& from_path, int to_directory, const std::string& to_path,
    const std::function<long(int, const char*, int, const char*)>& change) {
  const auto from = delegated_.find_path(*call_, from_directory, from_path);
  const auto to = from ? delegated_.find_path(*call_, to_directory, to_path) : std::nullopt;
  if (!from || !to) return {};
  const Fd from_parent = delegated_.open_parent(*from);
  if (change(from_parent.get(), from->get_name(), delegated_.open_parent(*to).get(), to->get_name()) < 0) return {};
  delegated_.report_change(*call_, op, *to, from->text);
  return 0;
}

long SyscallEmulator::make(int directory, uint64_t path, mode_t mode, unsigned device, const std::string& link_text) {
  const std::string text = call_->string_at(path);
  const papc_op op = S_ISDIR(mode) ? PAPC_OP_MKDIR : PAPC_OP_CREATE;
  const auto create = [&](int parent, const char* name) -> long {
    if (S_ISLNK(mode)) return symlinkat(link_text.c_str(), parent, name);
    return S_ISDIR(mode) ? mkdirat(parent, name, mode) : syscall(SYS_mknodat, parent, name, mode, device);
  };
  if (!S_ISLNK(mode)) call_->copy_umask();
  if (const auto result = is_special(mode) ? std::nullopt : change_delegated_entry(op, directory, text, create))
    return *result;
  const Target target = call_->find(directory, text, false);
  if (target.file) throw CallFailure{EEXIST};
  require_permission(op, target, nullptr, is_special(mode));
  return check_call(create(target.parent.get(), entry_name(target).c_str()));
}

long SyscallEmulator::remove(int directory, uint64_t path, int flags) {
  const std::string text = call_->string_at(path);
  const auto unlink = [&](int parent, const char* name) { return unlinkat(parent, name, flags); };
  if (const auto result = change_delegated_entry(PAPC_OP_REMOVE, directory, text, unlink)) return *result;
  const Target target = call_->find(directory, text, false);
  if (!target.file) throw CallFailure{ENOENT};
  require_permission(PAPC_OP_REMOVE, target);
  return check_call(unlink(target.parent.get(), entry_name(target).c_str()));
}

// Places of one label may be separate mounts here. On the host they are not.
Fd SyscallEmulator::open_on_host(std::string_view path) const {
  Fd file = open_path(host_root_, std::string(path), RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS, O_NOFOLLOW);
  if (!file || path.empty()) throw CallFailure{EXDEV};
  return file;
}

long SyscallEmulator::rename(int from_directory, uint64_t from_path, int to_directory, uint64_t to_path,
                             unsigned flags) {
  const std::string from_text = call_->string_at(from_path);
  const std::string to_text = call_->string_at(to_path);
  if ((flags & ~RENAME_NOREPLACE) == 0 &&
      move_delegated_entry(PAPC_OP_RENAME, from_directory, from_text, to_directory, to_text,
                           [&](auto... names) { return renameat2(names..., flags); }))
    return 0;
  Target from = call_->find(from_directory, from_text, false);
  Target to = call_->find(to_directory, to_text, false);
  if (is_dots(from) || is_dots(to)) throw CallFailure{EBUSY};
  if (!from.file) throw CallFailure{ENOENT};
  // An exchange is a rename in each direction, in the order of the kernel's security_inode_rename().
  if ((flags & RENAME_EXCHANGE) != 0 && to.file) require_permission(PAPC_OP_RENAME, to, &from);
  require_permission(PAPC_OP_RENAME, from, &to);
  if (from.status.stx_mnt_id != to.status.stx_mnt_id && !is_private(from)) {
    from.parent = open_on_host(parent_of(from.path));
    to.parent = open_on_host(parent_of(to.path));
  }
  return check_call(
      renameat2(from.parent.get(), entry_name(from).c_str(), to.parent.get(), entry_name(to).c_str(), flags));
}

long SyscallEmulator::link(int from_directory, uint64_t from_path, int to_directory, uint64_t to_path, int flags) {
  if (flags == 0 && move_delegated_entry(PAPC_OP_LINK, from_directory, call_->string_at(from_path), to_directory,
                                         call_->string_at(to_path), [](auto... names) { return linkat(names..., 0); }))
    return 0;
  Target from = find_existing(from_directory, from_path,
                              (flags & AT_EMPTY_PATH) | ((flags & AT_SYMLINK_FOLLOW) != 0 ? 0 : AT_SYMLINK_NOFOLLOW));
  Target to = call_->find(to_directory, call_->string_at(to_path), false);
  if (to.file) throw CallFailure{EEXIST};
  require_permission(PAPC_OP_LINK, from, &to);
  if (from.status.stx_mnt_id != to.status.stx_mnt_id && !is_private(from)) {
    from.file = open_on_host(from.path);
    to.parent = open_on_host(parent_of(to.path));
  }
  return check_call(
      linkat(AT_FDCWD, proc_path(from.file.get()).c_str(), to.parent.get(), entry_name(to).c_str(), AT_SYMLINK_FOLLOW));
}

long SyscallEmulator::change_file(const Target& target, papc_op op, const std::function<long(const char*)>& change) {
  require_permission(op, target);
  return check_call(change(proc_path(target.file.get()).c_str()));
}

long SyscallEmulator::truncate(uint64_t path, off_t size) {
  if (size < 0) throw CallFailure{EINVAL};
  return change_file(find_existing(AT_FDCWD, path, 0), PAPC_OP_WRITE, [&](const char* name) {
    struct stat status{};
    if (static_cast<uint64_t>(size) > call_->read_max_file_size() && stat(name, &status) == 0 &&
        S_ISREG(status.st_mode) && size > status.st_size && access(name, W_OK) == 0) {
      call_->send_signal(SIGXFSZ);
      throw CallFailure{EFBIG};
    }
    return ::truncate(name, size);
  });
}

long SyscallEmulator::change_attributes(int directory, uint64_t path, int flags,
                                        const std::function<long(const char*)>& change) {
  if ((flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) != 0) throw CallFailure{EINVAL};
  if (const auto delegated = delegated_.find_path(*call_, directory, call_->string_at(path))) {
    const Fd file =
        delegated_.open_file(delegated->text, O_PATH | ((flags & AT_SYMLINK_NOFOLLOW) != 0 ? O_NOFOLLOW : 0));
    if (file && change(proc_path(file.get()).c_str()) == 0) {
      delegated_.report_change(*call_, PAPC_OP_ATTRIBUTES, *delegated);
      return 0;
    }
  }
  return change_file(find_existing(directory, path, flags), PAPC_OP_ATTRIBUTES, change);
}

long SyscallEmulator::change_descriptor(int fd, const std::function<long(int)>& change) {
  if (fd < 0) throw CallFailure{EBADF};
  Fd file = call_->descriptor(fd);
  if (const auto delegated = delegated_.find_descriptor(*call_, file.get()); delegated && change(file.get()) == 0) {
    delegated_.report_change(*call_, PAPC_OP_ATTRIBUTES, *delegated);
    return 0;
  }
  if ((fcntl(file.get(), F_GETFL) & O_PATH) != 0) throw CallFailure{EBADF};
  const Target target = describe_file(std::move(file));
  require_permission(PAPC_OP_ATTRIBUTES, target);
  return check_call(change(target.file.get()));
}

long SyscallEmulator::set_times(int directory, uint64_t path, uint64_t times, int flags) {
  std::array<timespec, 2> values{{{0, UTIME_NOW}, {0, UTIME_NOW}}};
  if (times != 0) call_->read(times, std::as_writable_bytes(std::span(values)));
  if (values[0].tv_nsec == UTIME_OMIT && values[1].tv_nsec == UTIME_OMIT) return 0;
  if (path == 0 && directory != AT_FDCWD)
    return change_descriptor(directory,
                             [&](int file) { return syscall(SYS_utimensat, file, nullptr, values.data(), flags); });
  return change_attributes(directory, path, flags,
                           [&](const char* name) { return utimensat(AT_FDCWD, name, values.data(), 0); });
}

long SyscallEmulator::read_link(int directory, uint64_t path, uint64_t buffer, int size) {
  if (size <= 0) throw CallFailure{EINVAL};
  const std::string name = call_->string_at(path);
  // realpath() asks this of each part of each path, and a throw costs more than all the rest.
  if (const int error = name.empty() ? 0 : call_->error_if_no_link(directory, name)) return -error;
  const Target target =
      find_existing(directory, path, AT_SYMLINK_NOFOLLOW | (directory == AT_FDCWD ? 0 : AT_EMPTY_PATH));
  if (!S_ISLNK(target.status.stx_mode)) throw CallFailure{EINVAL};
  require_permission(PAPC_OP_READLINK, target);
  std::string text = call_->link_text(target);
  if (device_of(target.status) == proc_device_) require_readable_parent(text);
  text = text.substr(0, size);
  call_->write(buffer, text);
  return std::ssize(text);
}

long SyscallEmulator::get_working_directory(uint64_t buffer, size_t size) {
  const Target target = call_->find(AT_FDCWD);
  if (target.status.stx_nlink == 0) throw CallFailure{ENOENT};
  if (target.path.empty()) throw CallFailure{ENAMETOOLONG};
  if (target.path.size() >= size) throw CallFailure{ERANGE};
  require_readable_parent(target.path);
  call_->write(buffer, {target.path.c_str(), target.path.size() + 1});
  return std::ssize(target.path) + 1;
}

long SyscallEmulator::watch(int watcher, uint64_t path, uint32_t mask) {
  const Target target = find_existing(AT_FDCWD, path, (mask & IN_DONT_FOLLOW) != 0 ? AT_SYMLINK_NOFOLLOW : 0);
  require_permission(PAPC_OP_WATCH, target);
  return check_call(inotify_add_watch(call_->descriptor(watcher).get(), proc_path(target.file.get()).c_str(),
                                      mask & ~IN_DONT_FOLLOW));
}

}  // namespace papc
