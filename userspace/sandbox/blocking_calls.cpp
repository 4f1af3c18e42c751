#include "sandbox/blocking_calls.h"

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "sandbox/syscall_restarter.h"

namespace papc {
namespace {

// The kernel does not tell init that a caller has a signal, so its status is read this often.
constexpr std::chrono::milliseconds signal_check_interval(10);
constexpr int interrupt_signal = SIGURG;

void mask_interrupt_signal(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, interrupt_signal);
  pthread_sigmask(how, &signals, nullptr);
}

}  // namespace

long run_call(const std::function<long()>& work) {
  try {
    return work();
  } catch (const CallFailure& failure) {
    return -failure.error;
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, "papc: a system call was refused, since papc met this: " + printable(error.what()) + "\n");
    return -EACCES;
  }
}

BlockingCalls::BlockingCalls(std::function<void(pid_t)> on_interrupt) : on_interrupt_(std::move(on_interrupt)) {
  mask_interrupt_signal(SIG_BLOCK);
  struct sigaction action{};
  action.sa_handler = [](int) {};
  sigaction(interrupt_signal, &action, nullptr);
}

void BlockingCalls::start_call(std::shared_ptr<const SeccompNotification> call, std::function<long()> work) {
  call->get_thread().get_pidfd();
  Entry& entry = entries_.emplace_back(std::move(call));
  entry.next_check = std::chrono::steady_clock::now() + signal_check_interval;
  try {
    entry.thread = std::jthread([&entry, task = std::move(work)]() mutable {
      mask_interrupt_signal(SIG_UNBLOCK);
      // The task's descriptors are closed before the caller continues.
      const long result = run_call(std::exchange(task, {}));
      entry.is_finished = true;
      entry.call->finish(result == -EINTR && entry.interrupt_error != 0 ? -entry.interrupt_error : result);
    });
  } catch (const std::system_error&) {
    entries_.pop_back();
    throw CallFailure{EAGAIN};
  }
}

int BlockingCalls::prepare_poll(std::vector<pollfd>& events) {
  for (const Entry& entry : entries_) {
    if (entry.interrupt_error == 0) events.push_back({entry.call->get_thread().get_pidfd(), POLLIN, 0});
  }
  return entries_.empty() ? -1 : static_cast<int>(signal_check_interval.count());
}

// ERESTARTSYS lets the kernel apply SA_RESTART, but reaches the program unless this very thread was given the signal.
int BlockingCalls::find_interrupt_error(Entry& entry) const {
  const std::string status = entry.call->get_thread().read_status();
  const auto has_signal = [&](std::string_view key) {
    return (to_number(field_of(status, key), 16) & ~to_number(field_of(status, "SigBlk:"), 16)) != 0;
  };
  if (has_signal("SigPnd:") || (has_signal("ShdPnd:") && field_of(status, "Threads:") == "1"))
    return restart_if_allowed_errno;
  // Any other thread would have taken a shared signal since the last check, unless it waits for init too.
  if (!std::exchange(entry.had_shared_signal, has_signal("ShdPnd:")) || !entry.had_shared_signal) return 0;
  const auto get_process = [](const Entry& other) { return other.call->process(); };
  return std::ranges::count(entries_, entry.call->process(), get_process) == 1 ? restart_if_allowed_errno : EINTR;
}

void BlockingCalls::check_callers() {
  if (entries_.empty()) return;
  entries_.remove_if([](const Entry& entry) { return entry.is_finished.load(); });
  const auto now = std::chrono::steady_clock::now();
  for (Entry& entry : entries_) {
    if (entry.interrupt_error == 0 && !entry.call->is_pending()) entry.interrupt_error = EINTR;
    if (entry.interrupt_error == 0 && now >= entry.next_check) {
      entry.next_check = now + signal_check_interval;
      entry.interrupt_error = static_cast<int>(std::max(run_call([&] { return find_interrupt_error(entry); }), 0L));
      if (entry.interrupt_error != 0) on_interrupt_(entry.call->get_thread().get_id());
    }
    // This is repeated, since the thread may not have entered its system call yet.
    if (entry.interrupt_error != 0) pthread_kill(entry.thread.native_handle(), interrupt_signal);
  }
}

}  // namespace papc
