#include "sandbox/delegated_changes.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <system_error>

#include "base/shared_mapping.h"
#include "base/text.h"
#include "ipc/flow_report.h"

namespace papc {
namespace {

constexpr size_t reports_per_backlog_check = 64;

// Whether `link`, from /proc, is the present path of its file.
bool is_current_path(std::string_view link) { return link.starts_with('/') && !link.ends_with(" (deleted)"); }

}  // namespace

void DelegatedChanges::set_delegation(ipc::Delegation delegation) {
  delegation_ = std::move(delegation);
  rules_.clear();
  for (auto& [path, treatment] : std::exchange(delegation_.rules, {})) rules_[std::move(path)] = treatment;
  generation_ = map_shared<const std::atomic<uint32_t>>(delegation_.generation_file.get());
  fd_directory_ = papc::open_file("/proc/self/fd", O_PATH);
}

// When the mediator is behind, the worker decides which reports to drop.
bool DelegatedChanges::is_usable(const SeccompNotification& call, bool is_reported) {
  if (*generation_ != delegation_.generation) {
    *this = {};
    return false;
  }
  if (!is_reported) return true;
  int queued_bytes = 0;
  if (reports_until_check_ == 0 && ioctl(delegation_.flow_socket.get(), TIOCOUTQ, &queued_bytes) == 0 &&
      queued_bytes < ipc::flow_buffer_bytes / 2)
    reports_until_check_ = reports_per_backlog_check;
  return reports_until_check_ > 0 && call.get_thread().host_pid != 0;
}

std::optional<DelegatedPath> DelegatedChanges::apply_rules(const SeccompNotification& call, std::string path) {
  using enum ipc::Delegation::Treatment;
  if (path.size() >= PAPC_PATH_MAX || rules_.contains(path)) return {};
  for (std::string_view ancestor = path; ancestor != "/";) {
    const auto rule = rules_.find(ancestor = parent_of(ancestor));
    if (rule == rules_.end() || rule->second == queried_entry) continue;
    const bool is_reported = rule->second == reported;
    if (rule->second == queried || !is_usable(call, is_reported)) return {};
    return DelegatedPath{std::move(path), is_reported};
  }
  return {};
}

std::optional<DelegatedPath> DelegatedChanges::find_path(const SeccompNotification& call, int directory,
                                                         std::string_view path) {
  if (!generation_ || path.empty() || path == "." || path.ends_with('/') || path.ends_with("/.")) return {};
  std::string absolute;
  if (!path.starts_with('/')) {
    absolute =
        read_link(call.get_thread().get_directory(), directory == AT_FDCWD ? "cwd" : "fd/" + std::to_string(directory));
    if (!is_current_path(absolute)) return {};
    if (absolute == "/") absolute.clear();
  }
  for (const std::string_view component : split(path, '/')) {
    if (component == "..") return {};
    if (component != ".") absolute.append("/").append(component);
  }
  return apply_rules(call, std::move(absolute));
}

std::optional<DelegatedPath> DelegatedChanges::find_descriptor(const SeccompNotification& call, int file) {
  if (!generation_) return {};
  std::string path = read_link(fd_directory_.get(), std::to_string(file));
  return is_current_path(path) ? apply_rules(call, std::move(path)) : std::nullopt;
}

Fd DelegatedChanges::open_file(std::string_view path, int flags, mode_t mode) const {
  open_how how{.flags = static_cast<uint32_t>(flags | O_CLOEXEC),
               .mode = mode & ALLPERMS,
               .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};
  return Fd(syscall(SYS_openat2, delegation_.root.get(), std::string(path).c_str(), &how, sizeof how));
}

Fd DelegatedChanges::open_parent(const DelegatedPath& path) const {
  return open_file(parent_of(path.text), O_PATH | O_DIRECTORY);
}

bool DelegatedChanges::report_change(const SeccompNotification& call, papc_op op, const DelegatedPath& path,
                                     std::string_view source) {
  if (path.is_reported) {
    papc_flow flow{.compartment = delegation_.compartment,
                   .pid = static_cast<uint32_t>(call.get_thread().host_pid),
                   .op = static_cast<uint8_t>(op)};
    call.get_thread().read_name(flow.process);
    const std::string message = ipc::encode_flow(flow, path.text, source);
    if (TEMP_FAILURE_RETRY(send(delegation_.flow_socket.get(), message.data(), message.size(), MSG_NOSIGNAL)) < 0) {
      const std::string cause = std::generic_category().message(errno);
      write_all(STDERR_FILENO, "papc: the change to " + printable(path.text) +
                                   " is not in the audit, since send failed: " + cause + "\n");
    }
    --reports_until_check_;
  }
  return *generation_ == delegation_.generation;
}

}  // namespace papc
