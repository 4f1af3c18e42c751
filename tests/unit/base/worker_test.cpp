#include "base/worker.h"

#include <gtest/gtest.h>

#include <atomic>
#include <future>

namespace papc {
namespace {

TEST(Worker, LetsAShortTaskPastAnEndlessOne) {
  Worker worker;
  Worker::Task endless(worker, [] { return true; });
  std::promise<void> done;
  int steps = 0;
  Worker::Task brief(worker, [&] {
    if (++steps == 3) done.set_value();
    return steps < 3;
  });
  endless.resume();
  brief.resume();
  done.get_future().wait();
  brief.pause();
  EXPECT_EQ(steps, 3);
}

TEST(Worker, RunsNoStepWhilePausedAndOneAfterEachResume) {
  Worker worker;
  std::atomic<int> round = 0;
  std::atomic<int> seen = 0;
  std::atomic<bool> is_stepping = false;
  Worker::Task task(worker, [&] {
    is_stepping = true;
    const int now = seen = round.load();
    seen.notify_one();
    is_stepping = false;
    return now % 4 == 0;
  });
  while (++round < 300) {
    task.resume();
    for (int last = seen; last != round; last = seen) seen.wait(last);
    if (round % 2 != 0) continue;
    task.pause();
    ASSERT_FALSE(is_stepping);
  }
}

}  // namespace
}  // namespace papc
