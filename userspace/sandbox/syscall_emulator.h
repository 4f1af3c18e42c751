// The calls that a compartment's init performs on a server's behalf: sendfile, splice, those that tell a path or an
// extended attribute, and under the portable engine each change, watch, bind and connect too. It works on its own copy
// of the arguments, so a call cannot be altered between the decision and the act.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "sandbox/delegated_changes.h"

namespace papc {

class SyscallEmulator {
 public:
  // A call's result, or what remains of it when that may block.
  struct Outcome {
    long result = 0;
    std::function<long()> rest;
  };

  // `engine` is a channel for AccessQuery messages, or -1 if the kernel judges what init does.
  SyscallEmulator(int engine, int host_root, std::vector<uint32_t> private_devices);

  // Throws CallFailure.
  Outcome perform(const std::shared_ptr<const SeccompNotification>& call);

 private:
  // Thrown to start a call over from its arguments.
  struct Retry {};

  Outcome dispatch();
  Outcome open(int directory, uint64_t path, int flags, mode_t mode);
  std::optional<long> open_delegated(const DelegatedPath& path, int flags, mode_t mode);
  long make(int directory, uint64_t path, mode_t mode, unsigned device = 0, const std::string& link_text = {});
  long remove(int directory, uint64_t path, int flags);
  long rename(int from_directory, uint64_t from_path, int to_directory, uint64_t to_path, unsigned flags);
  long link(int from_directory, uint64_t from_path, int to_directory, uint64_t to_path, int flags);
  long truncate(uint64_t path, off_t size);
  // Each `change` returns as a system call does. These two return none unless the change is delegated.
  std::optional<long> change_delegated_entry(papc_op op, int directory, const std::string& path,
                                             const std::function<long(int parent, const char* name)>& change);
  std::optional<long> move_delegated_entry(papc_op op, int from_directory, const std::string& from_path,
                                           int to_directory, const std::string& to_path,
                                           const std::function<long(int, const char*, int, const char*)>& change);
  long change_file(const Target& target, papc_op op, const std::function<long(const char*)>& change);
  long change_attributes(int directory, uint64_t path, int flags, const std::function<long(const char*)>& change);
  long change_descriptor(int fd, const std::function<long(int)>& change);
  long set_times(int directory, uint64_t path, uint64_t times, int flags);
  long read_link(int directory, uint64_t path, uint64_t buffer, int size);
  long get_working_directory(uint64_t buffer, size_t size);
  // These four are in syscall_emulator_xattr.cpp. `name`, `value` and `buffer` are addresses in the caller.
  long get_xattr(const Target& target, uint64_t name, uint64_t buffer, size_t size);
  long list_xattrs(const Target& target, uint64_t buffer, size_t size);
  long set_xattr(const Target& target, uint64_t name, uint64_t value, size_t size, int flags);
  long remove_xattr(const Target& target, uint64_t name);
  long watch(int watcher, uint64_t path, uint32_t mask);
  // These are in syscall_emulator_socket.cpp.
  long create_socket_pair(int flags, uint64_t ends);
  Outcome use_address(papc_op op);
  long get_socket_option();
  // This is in syscall_emulator_transfer.cpp. Each offset is an address in the caller, or 0.
  Outcome transfer(int input, uint64_t input_offset, int output, uint64_t output_offset, size_t size, unsigned flags);

  Target find_existing(int directory, uint64_t path, int flags) const;
  bool is_private(const Target& target) const;
  Fd open_on_host(std::string_view path) const;
  void require_permission(papc_op op, const Target& target, const Target* destination = nullptr, bool special = false);
  void require_readable(const Target& target);
  void require_readable_parent(std::string_view path);
  void send_query(ipc::AccessQuery& query);
  static ipc::AccessQuery::File describe_target(const Target& target);

  int engine_;
  int host_root_;
  std::vector<uint32_t> private_devices_;
  uint32_t proc_device_;
  std::shared_ptr<const SeccompNotification> call_;
  bool is_retry_ = false;
  pid_t last_process_ = 0;
  DelegatedChanges delegated_;
  std::vector<Fd> bound_sockets_;              // O_PATH descriptors of those outside the private directories
  std::map<uint64_t, pid_t> connecting_pids_;  // by the inode of each Unix socket that init has connected
};

}  // namespace papc
