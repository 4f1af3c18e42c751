#include "mediator/state/clock.h"

namespace papc {
namespace {

class LoopTimer final : public Clock::Timer {
 public:
  LoopTimer(Loop& loop, Event::Callback on_timeout) : event_(loop, std::move(on_timeout)) {}

  void arm_after(std::chrono::microseconds delay) override { event_.arm_after(delay); }
  void disarm() override { event_.arm(false); }
  bool is_armed() const override { return event_.armed(); }

 private:
  Event event_;
};

}  // namespace

Clock::TimePoint SystemClock::get_monotonic_time() const { return std::chrono::steady_clock::now(); }

std::chrono::duration<double> SystemClock::get_unix_time() const {
  return std::chrono::system_clock::now().time_since_epoch();
}

std::unique_ptr<Clock::Timer> SystemClock::make_timer(Event::Callback on_timeout) {
  return std::make_unique<LoopTimer>(loop_, std::move(on_timeout));
}

}  // namespace papc
