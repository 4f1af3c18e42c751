#include "enforcement/raise_queue.h"

namespace papc {
namespace {

constexpr int max_attempt_count = 20;
constexpr std::chrono::milliseconds retry_interval(1);

}  // namespace

RaiseQueue::RaiseQueue(Loop& loop)
    : timer_(loop, [this] {
        for (Raise& raise : std::exchange(waiting_, {})) attempt_raise(std::move(raise));
      }) {}

RaiseQueue::~RaiseQueue() {
  for (const Raise& raise : waiting_) raise.done(PAPC_UNPLACED);
}

void RaiseQueue::attempt_raise(Raise raise) {
  const papc_verdict verdict = raise.attempt();
  if (verdict != PAPC_HELD || ++raise.attempt_count == max_attempt_count) return raise.done(verdict);
  waiting_.push_back(std::move(raise));
  if (!timer_.armed()) timer_.arm_after(retry_interval);
}

}  // namespace papc
