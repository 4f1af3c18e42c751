// Runs an operation that removes expired entries from a store: at each deadline, and at least once a minute.
#pragma once

#include <string>

#include "mediator/state/clock.h"

namespace papc {

class ExpiryTimer {
 public:
  // Takes the Unix time in seconds. Returns the next deadline, or 0 if there is none. It is retried if it throws.
  using RemoveExpired = std::function<int64_t(int64_t now)>;

  // Runs `remove_expired` once before it returns.
  ExpiryTimer(Clock& clock, RemoveExpired remove_expired);

  // Call after adding an entry whose deadline may be the earliest.
  void reschedule() { timer_->arm_after({}); }

 private:
  void handle_timeout();

  const Clock& clock_;
  RemoveExpired remove_expired_;
  std::string last_error_;
  std::unique_ptr<Clock::Timer> timer_;
};

}  // namespace papc
