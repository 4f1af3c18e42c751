#include "sandbox/calling_thread.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/text.h"
#include "ipc/flow_report.h"

namespace papc {
namespace {

constexpr size_t max_cached_thread_count = 32;
// A thread id is reused only after the allocator has gone through all others, which takes longer than this.
constexpr std::chrono::milliseconds thread_id_reuse_delay(100);

}  // namespace

long check_call(long result) {
  if (result < 0) throw CallFailure{errno};
  return result;
}

int CallingThread::get_directory() {
  if (!directory_) directory_ = Fd(check_call(open(("/proc/" + std::to_string(id_)).c_str(), O_PATH | O_CLOEXEC)));
  return directory_.get();
}

std::string CallingThread::read_status() {
  if (!status_) status_ = Fd(check_call(openat(get_directory(), "status", O_RDONLY | O_CLOEXEC)));
  std::array<char, 8192> text;
  return {text.data(), static_cast<size_t>(check_call(pread(status_.get(), text.data(), text.size(), 0)))};
}

pid_t CallingThread::get_process() {
  if (process_ == 0)
    process_ = tgkill(id_, id_, 0) == 0 ? id_ : static_cast<pid_t>(to_number(field_of(read_status(), "Tgid:")));
  return process_;
}

int CallingThread::get_pidfd() {
  if (!pidfd_) pidfd_ = Fd(check_call(syscall(SYS_pidfd_open, get_process(), 0)));
  return pidfd_.get();
}

mode_t CallingThread::read_umask() { return to_number(field_of(read_status(), "Umask:"), 8); }

void CallingThread::read_name(std::span<char, 16> name) {
  if (!comm_) comm_ = Fd(open(("/proc/" + std::to_string(get_process()) + "/comm").c_str(), O_RDONLY | O_CLOEXEC));
  ipc::read_process_name(comm_.get(), name);
}

std::shared_ptr<CallingThread> CallingThreadCache::find_or_create(pid_t id) {
  const auto now = std::chrono::steady_clock::now();
  if (threads_.size() > max_cached_thread_count)
    threads_.erase(std::ranges::min_element(threads_, {}, [](const auto& entry) { return entry.second->last_use_; }));
  std::shared_ptr<CallingThread>& thread = threads_[id];
  const auto has_exited = [&] { return faccessat(thread->directory_.get(), "status", F_OK, 0) != 0; };
  if (!thread || (now - thread->last_use_ > thread_id_reuse_delay && has_exited()))
    thread = std::make_shared<CallingThread>(id);
  thread->last_use_ = now;
  return thread;
}

}  // namespace papc
