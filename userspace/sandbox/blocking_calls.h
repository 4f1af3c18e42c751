// The trapped calls that may block. Each runs on a thread of init's, and ends early if its caller is signalled or
// killed.
#pragma once

#include <poll.h>

#include <atomic>
#include <functional>
#include <list>
#include <thread>

#include "sandbox/seccomp_notification.h"

namespace papc {

// Runs `work`, and returns its result, or the negative errno for what it throws.
long run_call(const std::function<long()>& work);

class BlockingCalls {
 public:
  // `on_interrupt` gets the id of each thread whose call is about to be interrupted for a signal.
  explicit BlockingCalls(std::function<void(pid_t)> on_interrupt);

  void start_call(std::shared_ptr<const SeccompNotification> call, std::function<long()> work);
  // Adds the descriptors to wait for, and returns how many milliseconds may pass before check_callers(), or -1.
  int prepare_poll(std::vector<pollfd>& events);
  void check_callers();

 private:
  struct Entry {
    std::shared_ptr<const SeccompNotification> call;
    std::atomic<int> interrupt_error = 0;
    std::atomic<bool> is_finished = false;
    std::chrono::steady_clock::time_point next_check;
    bool had_shared_signal = false;  // at the last check
    std::jthread thread;
  };

  // The errno with which a signal should interrupt the call, or 0.
  int find_interrupt_error(Entry& entry) const;

  std::function<void(pid_t)> on_interrupt_;
  std::list<Entry> entries_;
};

}  // namespace papc
