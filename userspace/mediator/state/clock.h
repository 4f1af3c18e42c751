// The mediator's source of time and timers. Unit tests implement it with a fake.
#pragma once

#include <chrono>
#include <memory>

#include "base/loop.h"

namespace papc {

class Clock {
 public:
  using TimePoint = std::chrono::steady_clock::time_point;

  // One-shot. It starts disarmed, and never fires once destroyed.
  class Timer {
   public:
    virtual ~Timer() = default;
    // Replaces any earlier delay.
    virtual void arm_after(std::chrono::microseconds delay) = 0;
    virtual void disarm() = 0;
    virtual bool is_armed() const = 0;
  };

  virtual ~Clock() = default;
  virtual TimePoint get_monotonic_time() const = 0;
  virtual std::chrono::duration<double> get_unix_time() const = 0;
  virtual std::unique_ptr<Timer> make_timer(Event::Callback on_timeout) = 0;
};

class SystemClock final : public Clock {
 public:
  explicit SystemClock(Loop& loop) : loop_(loop) {}

  TimePoint get_monotonic_time() const override;
  std::chrono::duration<double> get_unix_time() const override;
  std::unique_ptr<Timer> make_timer(Event::Callback on_timeout) override;

 private:
  Loop& loop_;
};

}  // namespace papc
