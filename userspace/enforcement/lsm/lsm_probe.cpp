#include "enforcement/lsm/lsm_probe.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/posix_acl_xattr.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/xattr.h>

#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/unix_socket.h"

namespace papc {
namespace {

// Files on a tmpfs that is mounted nowhere. The probe's compartment has no path table, so every use of them is refused.
struct ProbeFiles {
  Fd root;
  Fd listener;    // bound to "socket"
  Fd file_queue;  // a socket with a descriptor of "file" waiting on it
};

Fd create_unix_socket() { return Fd(check(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "create a socket")); }

// Calls bind or connect, as `function`, with the Unix socket address `path`.
int call_with_address(int (*function)(int, const sockaddr*, socklen_t), const Fd& socket, const std::string& path) {
  const sockaddr_un address = unix_address(path);
  return function(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

ProbeFiles create_probe_files() {
  constexpr const char* action = "create the files of the BPF LSM probe";
  const Fd context(check(fsopen("tmpfs", FSOPEN_CLOEXEC), action));
  check(fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), action);
  ProbeFiles files{Fd(check(fsmount(context.get(), FSMOUNT_CLOEXEC, 0), action)), create_unix_socket()};
  const std::string root = proc_path(files.root.get());
  for (const char* name : {"/file", "/to_unlink", "/to_rename"}) write_file(root + name, "");
  check(mkdir((root + "/to_rmdir").c_str(), 0700), action);
  check(symlink("file", (root + "/symlink").c_str()), action);
  check(call_with_address(bind, files.listener, root + "/socket"), action);
  check(listen(files.listener.get(), 1), action);
  auto [sender, receiver] = make_channel();
  if (!send_message(sender.get(), '\0', std::array{open_file(root + "/file", O_RDONLY).get()})) fail(action);
  files.file_queue = std::move(receiver);
  return files;
}

bool is_refused(long result) { return result < 0 && errno == EACCES; }

bool is_descriptor_refused(const Fd& queue) {
  std::vector<Fd> received;
  char byte = 0;
  return receive_message(queue.get(), byte, &received) && received.empty();
}

// By hook: whether its operation is refused. Each operation reaches no other hook that could refuse it.
std::map<std::string, bool> run_probe_operations(const ProbeFiles& files, bool observing) {
  check(fchdir(files.root.get()), "enter the directory of the BPF LSM probe");
  constexpr const char* acl_name = "system.posix_acl_access";
  const posix_acl_xattr_header empty_acl{htole32(POSIX_ACL_XATTR_VERSION)};
  struct statfs filesystem{};
  char link_target = 0;
  const Fd watcher(check(inotify_init1(IN_CLOEXEC), "create an inotify instance"));
  return {
      {"file_open", is_refused(open("file", O_RDONLY))},
      {"file_receive", is_descriptor_refused(files.file_queue)},
      {"inode_create", is_refused(mknod("new_file", S_IFREG, 0))},
      {"inode_symlink", is_refused(symlink("file", "new_symlink"))},
      {"inode_mknod", is_refused(mkfifo("new_fifo", 0))},
      {"inode_mkdir", is_refused(mkdir("new_directory", 0))},
      {"inode_unlink", is_refused(unlink("to_unlink"))},
      {"inode_rmdir", is_refused(rmdir("to_rmdir"))},
      {"inode_link", is_refused(link("file", "new_link"))},
      {"inode_rename", is_refused(rename("to_rename", "new_name"))},
      {"inode_setattr", is_refused(utimensat(AT_FDCWD, "file", nullptr, 0))},
      {"inode_readlink", is_refused(readlink("symlink", &link_target, 1))},
      {"inode_setxattr", is_refused(setxattr("file", "user.probe", "", 0, 0))},
      {"inode_removexattr", is_refused(removexattr("file", "user.probe"))},
      {"inode_set_acl", is_refused(setxattr("file", acl_name, &empty_acl, sizeof empty_acl, 0))},
      {"inode_remove_acl", is_refused(removexattr("file", acl_name))},
      {"path_notify", is_refused(inotify_add_watch(watcher.get(), "file", IN_OPEN))},
      {"sb_statfs", is_refused(statfs("file", &filesystem))},
      {"unix_stream_connect", is_refused(call_with_address(connect, create_unix_socket(), "socket"))},
      // An empty path is an abstract name. A daemon that only observes refuses no bind.
      {"socket_bind", observing || is_refused(call_with_address(bind, create_unix_socket(), ""))},
  };
}

// Returns the hooks that refused their operation, one a line.
std::string run_probe_process(const Cgroup& parent, SlotTable& slots, SupervisorMode mode, const ProbeFiles& files) {
  const Cgroup cgroup(parent.path() + "/probe");
  const auto slot = slots.reserve_slot(cgroup.id(), ipc::WorkerId{UINT64_MAX});
  slot->id = cgroup.id();
  Pipe results = make_pipe();
  Fd child;
  if (fork_into(cgroup, 0, child) == 0) {
    try {
      for (const auto& [hook, refused] : run_probe_operations(files, !mode.is_enforcing())) {
        if (refused) write_all(results.writer.get(), hook + "\n");
      }
    } catch (const std::exception& error) {
      write_all(results.writer.get(), error.what());
      _exit(1);
    }
    _exit(0);
  }
  results.writer.reset();
  const int status = reap(child.get());
  *slot = {};
  std::string output = read_all(results.reader.get());
  if (status != 0) throw Error(fmt::format("the probe of the BPF LSM programs exited with {}: {}", status, output));
  return output;
}

}  // namespace

void probe_lsm_hooks(const Cgroup& parent, SlotTable& slots, SupervisorMode mode,
                     const std::vector<std::string>& hook_names, const volatile int& has_run_file_free,
                     const volatile int& has_run_d_instantiate) {
  const std::string refusals = run_probe_process(parent, slots, mode, create_probe_files());
  std::set<std::string_view> active(std::from_range, split(refusals, '\n'));
  if (has_run_file_free != 0) active.emplace("file_free_security");
  if (has_run_d_instantiate != 0) active.emplace("d_instantiate");
  std::vector<std::string> inactive = hook_names;
  std::erase_if(inactive, [&](const std::string& name) { return active.contains(name); });
  if (inactive.empty()) return;
  if (active.size() <= (mode.is_enforcing() ? 0U : 1U)) {
    throw Error("BPF LSM programs load, but the kernel does not run them",
                "Add bpf to the lsm= list on the kernel's command line, and reboot");
  }
  throw Error(fmt::format("the BPF LSM programs of these hooks have no effect: {}", fmt::join(inactive, " ")),
              "Update papc");
}

}  // namespace papc
