#include "base/worker.h"

#include <utility>

namespace papc {

// The scheduler would keep that process waiting for a whole slice. But it also gives a whole slice to one that is busy
// for good, so each long absence is followed by a longer time of not yielding.
void give_way() {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point not_before;
  const auto start = Clock::now();
  if (start < not_before) return;
  std::this_thread::yield();
  const auto end = Clock::now();
  not_before = end + 8 * (end - start - 1ms);
}

void Worker::Task::resume() {
  {
    const std::lock_guard lock(worker_.mutex_);
    is_paused_ = false;
    worker_.enqueue(*this);
  }
  worker_.queued_.notify_one();
}

void Worker::Task::pause() {
  if (is_paused_) return;
  std::unique_lock lock(worker_.mutex_);
  is_paused_ = true;
  if (std::exchange(is_queued_, false)) std::erase(worker_.queue_, this);
  worker_.stepped_.wait(lock, [this] { return worker_.running_ != this; });
}

Worker::~Worker() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  queued_.notify_one();
  thread_.join();
}

void Worker::enqueue(Task& task) {
  if (!task.is_paused_ && !std::exchange(task.is_queued_, true)) queue_.push_back(&task);
}

void Worker::work() {
  for (std::unique_lock lock(mutex_);;) {
    queued_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    if (stopping_) return;
    Task& task = *queue_.front();
    queue_.pop_front();
    task.is_queued_ = false;
    running_ = &task;
    lock.unlock();
    const bool has_more = task.step_();
    give_way();
    lock.lock();
    running_ = nullptr;
    if (has_more) enqueue(task);
    stepped_.notify_all();
  }
}

}  // namespace papc
