// A Clock whose time moves only in advance().
#pragma once

#include <algorithm>
#include <list>
#include <optional>

#include "mediator/state/clock.h"

namespace papc {

class FakeClock final : public Clock {
 public:
  TimePoint get_monotonic_time() const override { return now_; }
  std::chrono::duration<double> get_unix_time() const override { return unix_start_ + now_.time_since_epoch(); }
  std::unique_ptr<Timer> make_timer(Event::Callback on_timeout) override {
    return std::make_unique<FakeTimer>(*this, std::move(on_timeout));
  }

  // Fires the timers that become due within `duration`, each at its deadline.
  void advance(std::chrono::microseconds duration) {
    const TimePoint end = now_ + duration;
    const auto get_deadline = [](const FakeTimer* timer) { return timer->deadline.value_or(TimePoint::max()); };
    while (!timers_.empty()) {
      FakeTimer& timer = *std::ranges::min(timers_, {}, get_deadline);
      if (get_deadline(&timer) > end) break;
      now_ = *std::exchange(timer.deadline, std::nullopt);
      const Event::Callback callback = timer.callback;  // it may destroy its timer
      callback();
    }
    now_ = end;
  }

 private:
  struct FakeTimer final : Timer {
    FakeTimer(FakeClock& owner, Event::Callback on_timeout) : clock(owner), callback(std::move(on_timeout)) {
      clock.timers_.push_back(this);
    }
    FakeTimer(const FakeTimer&) = delete;
    FakeTimer& operator=(const FakeTimer&) = delete;
    ~FakeTimer() override { clock.timers_.remove(this); }

    void arm_after(std::chrono::microseconds delay) override { deadline = clock.now_ + delay; }
    void disarm() override { deadline.reset(); }
    bool is_armed() const override { return deadline.has_value(); }

    FakeClock& clock;
    Event::Callback callback;
    std::optional<TimePoint> deadline;
  };

  std::chrono::seconds unix_start_{1'800'000'000};
  TimePoint now_;
  std::list<FakeTimer*> timers_;
};

}  // namespace papc
