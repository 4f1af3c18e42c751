#include "mediator/state/expiry_timer.h"

#include <spdlog/spdlog.h>

#include "base/error.h"

namespace papc {

ExpiryTimer::ExpiryTimer(Clock& clock, RemoveExpired remove_expired)
    : clock_(clock),
      remove_expired_(std::move(remove_expired)),
      timer_(clock.make_timer([this] { handle_timeout(); })) {
  handle_timeout();
}

void ExpiryTimer::handle_timeout() {
  using namespace std::chrono_literals;
  const auto now = clock_.get_unix_time();
  std::chrono::duration<double> delay = 1min;
  try {
    if (const int64_t deadline = remove_expired_(static_cast<int64_t>(now.count())))
      delay = std::min(delay, std::chrono::seconds(deadline) - now);
    last_error_.clear();
  } catch (const Error& error) {
    // A full disk fails every retry, so each distinct error is logged once.
    if (std::exchange(last_error_, error.what()) != error.what()) spdlog::error("{}", error.what());
    delay = 1s;
  }
  timer_->arm_after(std::max(0us, std::chrono::ceil<std::chrono::microseconds>(delay)));
}

}  // namespace papc
