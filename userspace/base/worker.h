// A thread for long work, which would hold up the event loop. Its tasks take turns, a step at a time.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace papc {

// For the pauses in long work: lets a process that has just been woken on this CPU go first.
void give_way();

class Worker {
 public:
  // It must not outlive its worker.
  class Task {
   public:
    // `step` returns whether there is more to do. It must not throw.
    Task(Worker& worker, std::function<bool()> step) : worker_(worker), step_(std::move(step)) {}
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;
    ~Task() { pause(); }

    // At least one step starts after this call, unless pause() comes first.
    void resume();
    // When this returns no step is running, and none starts until resume().
    void pause();

   private:
    friend class Worker;
    Worker& worker_;
    std::function<bool()> step_;
    bool is_queued_ = false;
    bool is_paused_ = true;
  };

  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

 private:
  void enqueue(Task& task);
  void work();

  std::mutex mutex_;
  std::condition_variable queued_;
  std::condition_variable stepped_;
  std::deque<Task*> queue_;
  const Task* running_ = nullptr;
  bool stopping_ = false;
  std::thread thread_{[this] { work(); }};
};

}  // namespace papc
