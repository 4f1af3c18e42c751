// Delivers signals through the event loop.
#pragma once

#include "base/loop.h"

namespace papc::http {

// Handles SIGTERM, SIGINT, SIGHUP, SIGQUIT and SIGCHLD, and ignores SIGPIPE.
class Signals {
 public:
  Signals(Loop& loop, std::function<void(int number)> on_signal);

 private:
  Fd fd_;
  Event readable_;
};

}  // namespace papc::http
