// Confines a failure to one session. Every callback of a session runs inside its boundary, so that an exception ends
// that session with the exception's text, and never reaches the event loop.
#pragma once

#include <exception>
#include <string>

#include "mediator/state/clock.h"

namespace papc {

// It must outlive the callbacks and timers that it creates.
class ErrorBoundary {
 public:
  // `on_failure` runs at most once. It must not destroy the boundary.
  ErrorBoundary(Clock& clock, std::function<void(const std::string& reason)> on_failure)
      : clock_(clock), on_failure_(std::move(on_failure)) {}
  ErrorBoundary(const ErrorBoundary&) = delete;
  ErrorBoundary& operator=(const ErrorBoundary&) = delete;

  void fail(const std::string& reason) {
    if (!std::exchange(has_failed_, true)) on_failure_(reason);
  }
  bool has_failed() const { return has_failed_; }

  template <typename Function>
  void run(Function&& function) {
    try {
      std::forward<Function>(function)();
    } catch (const std::exception& error) {
      fail(error.what());
    }
  }

  template <typename Callback>
  auto wrap(Callback callback) {
    return [this, wrapped = std::move(callback)](auto&&... arguments) {
      this->run([&] { wrapped(std::forward<decltype(arguments)>(arguments)...); });
    };
  }

  std::unique_ptr<Clock::Timer> make_timer(Event::Callback on_timeout) {
    return clock_.make_timer(wrap(std::move(on_timeout)));
  }

 private:
  Clock& clock_;
  std::function<void(const std::string&)> on_failure_;
  bool has_failed_ = false;
};

}  // namespace papc
