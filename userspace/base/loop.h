// A single-threaded event loop: libevent, behind owning types.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/fd.h"

struct event;
struct event_base;

namespace papc {

class Event;

class Loop {
 public:
  Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  // Runs until stop(). An exception from a callback ends the loop and is rethrown here.
  void run();
  void stop();
  // Runs `task` on the loop, after the current callback has returned. Any thread may call this.
  void defer(std::function<void()> task);

 private:
  friend class Event;
  event_base* base_;
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::vector<std::function<void()>> deferred_;
  Fd wake_;
  std::unique_ptr<Event> woken_;
};

// A callback tied to a descriptor or a timer. It starts disarmed, and never fires once destroyed.
class Event {
 public:
  enum class On { readable, writable, change };  // `change` is edge-triggered
  using Callback = std::function<void()>;

  Event(Loop& loop, int fd, On condition, Callback callback);
  Event(Loop& loop, Callback on_timeout);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  // A descriptor's event fires for as long as it is armed and its condition holds.
  void arm(bool armed = true);
  // Fires once, replacing any earlier delay.
  void arm_after(std::chrono::microseconds delay);
  bool armed() const;

 private:
  Event(Loop& loop, int fd, short conditions, Callback callback);
  Loop& loop_;
  std::shared_ptr<Callback> callback_;
  event* event_;
};

}  // namespace papc
