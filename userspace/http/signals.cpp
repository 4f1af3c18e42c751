#include "http/signals.h"

#include <csignal>

#include "base/process.h"

namespace papc::http {

Signals::Signals(Loop& loop, std::function<void(int)> on_signal)
    : fd_(watch_signals({SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGCHLD})),
      readable_(loop, fd_.get(), Event::On::readable, [this, callback = std::move(on_signal)] {
        if (const int number = next_signal(fd_.get())) callback(number);
      }) {
  static_cast<void>(signal(SIGPIPE, SIG_IGN));
  readable_.arm();
}

}  // namespace papc::http
