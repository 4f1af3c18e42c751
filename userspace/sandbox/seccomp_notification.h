// One system call that the seccomp filter has stopped, as the compartment's init sees it.
#pragma once

#include <linux/seccomp.h>
#include <sys/stat.h>

#include <span>
#include <string>

#include "sandbox/calling_thread.h"

namespace papc {

// A path, looked up as the caller would look it up.
struct Target {
  Fd parent;  // none if the target was named by a descriptor
  std::string name;
  Fd file;                // none if it does not exist
  struct statx status{};  // of the file, or else of its parent
  std::string path;       // free of links and dots; empty if it is too long
  bool trailing_slash = false;
};

// The Target for an open `file`, which has no parent or name.
Target describe_file(Fd file);

// If the caller is killed, its id could pass to another process before it is used here. That one would be in the same
// compartment, with the same rights, so the notice is not checked again.
class SeccompNotification {
 public:
  SeccompNotification(int listener, const seccomp_notif& notice, std::shared_ptr<CallingThread> thread)
      : listener_(listener), notice_(notice), thread_(std::move(thread)) {}

  int number() const { return notice_.data.nr; }
  uint64_t argument(size_t index) const { return notice_.data.args[index]; }
  CallingThread& get_thread() const { return *thread_; }
  pid_t process() const { return thread_->get_process(); }
  // False once the caller has been killed.
  bool is_pending() const;
  // Gives init the caller's umask.
  void copy_umask() const;
  void send_signal(int number) const;
  // The caller's RLIMIT_FSIZE.
  uint64_t read_max_file_size() const;

  // These copy, so that nothing the caller does afterwards changes what was checked.
  std::string string_at(uint64_t address) const;
  void read(uint64_t address, std::span<std::byte> bytes) const;
  void write(uint64_t address, std::string_view bytes) const;
  Fd descriptor(int fd) const;

  Target find(int directory, const std::string& path, bool follow) const;
  Target find(int fd) const;
  // The errno of readlink if no part of `path` is a link, which is soon told and is most often so. Otherwise 0.
  int error_if_no_link(int directory, const std::string& path) const;
  std::string link_text(const Target& link) const;
  // The path of the caller's controlling terminal.
  std::string terminal() const;

  // Throws EMFILE unless the caller has `count` unused descriptor numbers below its RLIMIT_NOFILE.
  void require_free_descriptors(int count) const;
  // Gives the caller a copy of `file`, and returns its number there.
  int install(int file, bool close_on_exec) const;

  // Each call gets exactly one of these. A negative result is an errno.
  void finish(long result) const;
  void let_through() const;

 private:
  Target walk(Fd base, std::string path, bool follow, int links_left) const;
  std::string own_directory() const { return "/proc/" + std::to_string(process()); }

  int listener_;
  seccomp_notif notice_;
  std::shared_ptr<CallingThread> thread_;
};

}  // namespace papc
