#include "base/loop.h"

#include <event2/event.h>
#include <sys/eventfd.h>

#include "base/error.h"

namespace papc {
namespace {

short conditions_of(Event::On condition) {
  if (condition == Event::On::change) return EV_PERSIST | EV_READ | EV_ET;
  return EV_PERSIST | (condition == Event::On::readable ? EV_READ : EV_WRITE);
}

}  // namespace

Loop::Loop() : base_(event_base_new()), wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (base_ == nullptr || !wake_) fail("create an event loop");
  woken_ = std::make_unique<Event>(*this, wake_.get(), Event::On::readable, [this] {
    eventfd_t count = 0;
    eventfd_read(wake_.get(), &count);
    std::unique_lock lock(mutex_);
    const auto tasks = std::exchange(deferred_, {});
    lock.unlock();
    for (const auto& task : tasks) task();
  });
  woken_->arm();
}

Loop::~Loop() {
  woken_.reset();
  event_base_free(base_);
}

void Loop::run() {
  event_base_loop(base_, EVLOOP_NO_EXIT_ON_EMPTY);
  if (failure_) std::rethrow_exception(failure_);
}

void Loop::stop() { event_base_loopbreak(base_); }

void Loop::defer(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  deferred_.push_back(std::move(task));
  eventfd_write(wake_.get(), 1);
}

Event::Event(Loop& loop, int fd, short conditions, Callback callback)
    : loop_(loop), callback_(std::make_shared<Callback>(std::move(callback))) {
  const auto fire = [](evutil_socket_t, short, void* self) {
    // The callback may destroy its own Event.
    Loop& owner = static_cast<Event*>(self)->loop_;
    const auto running = static_cast<Event*>(self)->callback_;
    try {
      (*running)();
    } catch (...) {
      owner.failure_ = std::current_exception();
      owner.stop();
    }
  };
  event_ = event_new(loop.base_, fd, conditions, fire, this);
  if (event_ == nullptr) fail("create an event");
}

Event::Event(Loop& loop, int fd, On condition, Callback callback)
    : Event(loop, fd, conditions_of(condition), std::move(callback)) {}

Event::Event(Loop& loop, Callback on_timeout) : Event(loop, -1, short{0}, std::move(on_timeout)) {}

Event::~Event() { event_free(event_); }

void Event::arm(bool armed) {
  if (armed == this->armed()) return;
  check(armed ? event_add(event_, nullptr) : event_del(event_), "watch a descriptor");
}

void Event::arm_after(std::chrono::microseconds delay) {
  const timeval timeout{delay.count() / 1'000'000, delay.count() % 1'000'000};
  check(event_add(event_, &timeout), "start a timer");
}

bool Event::armed() const { return event_pending(event_, EV_READ | EV_WRITE | EV_TIMEOUT, nullptr) != 0; }

}  // namespace papc
