// The changes that the worker has delegated to init, which performs and reports them with no query.
#pragma once

#include <atomic>
#include <optional>

#include "ipc/init_messages.h"
#include "sandbox/seccomp_notification.h"

namespace papc {

struct DelegatedPath {
  std::string text;  // absolute and normal
  bool is_reported = false;

  const char* get_name() const { return text.c_str() + text.rfind('/') + 1; }
};

// It works on a path's text and follows no symbolic link, so that it needs few system calls. Whatever fails here can be
// tried again by the general route, which gives the exact error.
class DelegatedChanges {
 public:
  void set_delegation(ipc::Delegation delegation);

  // `path` is relative to the caller's descriptor `directory`. None unless a change there is delegated.
  std::optional<DelegatedPath> find_path(const SeccompNotification& call, int directory, std::string_view path);
  // Likewise for a descriptor of init's own.
  std::optional<DelegatedPath> find_descriptor(const SeccompNotification& call, int file);
  // Opens in the delegated mounts. Empty, with errno set, on failure.
  Fd open_file(std::string_view path, int flags, mode_t mode = 0) const;
  Fd open_parent(const DelegatedPath& path) const;
  // Reports a change. False if the delegation was revoked before the mediator could have received the report.
  bool report_change(const SeccompNotification& call, papc_op op, const DelegatedPath& path,
                     std::string_view source = {});

 private:
  bool is_usable(const SeccompNotification& call, bool is_reported);
  std::optional<DelegatedPath> apply_rules(const SeccompNotification& call, std::string path);

  ipc::Delegation delegation_;
  std::map<std::string, ipc::Delegation::Treatment, std::less<>> rules_;
  std::shared_ptr<const std::atomic<uint32_t>> generation_;  // null if there is no delegation
  Fd fd_directory_;
  size_t reports_until_check_ = 0;
};

}  // namespace papc
