// Retries a raise for up to 20 ms, since a lower file is often open for writing only briefly.
#pragma once

#include <functional>
#include <vector>

#include "base/loop.h"
#include "rule.h"

namespace papc {

class RaiseQueue {
 public:
  using Attempt = std::function<papc_verdict()>;
  using Done = std::function<void(papc_verdict)>;

  explicit RaiseQueue(Loop& loop);
  RaiseQueue(const RaiseQueue&) = delete;
  RaiseQueue& operator=(const RaiseQueue&) = delete;
  // Refuses what is still waiting.
  ~RaiseQueue();

  void add_raise(Attempt attempt, Done done) { attempt_raise({std::move(attempt), std::move(done)}); }

 private:
  struct Raise {
    Attempt attempt;
    Done done;
    int attempt_count = 0;
  };

  void attempt_raise(Raise raise);

  std::vector<Raise> waiting_;
  Event timer_;
};

}  // namespace papc
