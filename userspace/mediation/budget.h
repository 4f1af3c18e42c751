// A limit on the work that untrusted input may cause.
#pragma once

#include <chrono>
#include <ctime>

#include "base/error.h"

namespace papc::mediation {

// Counts this thread's processor time, so that a busy host does not change the outcome.
class Budget {
 public:
  explicit Budget(std::chrono::nanoseconds allowed) : end_(used() + allowed) {}

  // To be asked before each small step. Reading the clock is a system call, so most askings do not.
  bool is_spent() {
    spent_ = spent_ || (++askings_ % 32 == 0 && used() > end_);
    return spent_;
  }

 private:
  static std::chrono::nanoseconds used() {
    timespec now{};
    check(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now), "read the clock");
    return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
  }

  std::chrono::nanoseconds end_;
  unsigned askings_ = 0;
  bool spent_ = false;
};

}  // namespace papc::mediation
