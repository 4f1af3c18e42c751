#include "base/loop.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/error.h"

namespace papc {
namespace {

TEST(Loop, RunsAnotherThreadsTasksInOrder) {
  Loop loop;
  std::string order;
  const std::jthread other([&] {
    for (const char task : {'a', 'b'}) loop.defer([&order, task] { order += task; });
    loop.defer([&] { loop.stop(); });
  });
  loop.run();
  EXPECT_EQ(order, "ab");
}

TEST(Loop, RethrowsFromACallback) {
  Loop loop;
  loop.defer([] { throw Error("a cause"); });
  EXPECT_THROW(loop.run(), Error);
}

TEST(Event, MayDestroyItselfAndThenFiresNoMore) {
  Loop loop;
  const Pipe pipe = make_pipe();
  ASSERT_TRUE(write_all(pipe.writer.get(), "never read"));
  int fired = 0;
  std::unique_ptr<Event> readable;
  readable = std::make_unique<Event>(loop, pipe.reader.get(), Event::On::readable, [&] {
    readable.reset();
    ++fired;
    loop.defer([&] { loop.defer([&] { loop.stop(); }); });
  });
  EXPECT_FALSE(readable->armed());
  readable->arm();
  loop.run();
  EXPECT_EQ(fired, 1);
}

TEST(Event, TakesItsLatestDelay) {
  Loop loop;
  Event timer(loop, [&] { loop.stop(); });
  timer.arm_after(std::chrono::hours(1));
  timer.arm_after({});
  loop.run();
  EXPECT_FALSE(timer.armed());
}

}  // namespace
}  // namespace papc
