// An HTTP server that runs as a child process of the bridge.
#pragma once

#include <optional>

#include "http/client/listener.h"
#include "http/signals.h"

namespace papc::http {

class LocalServer {
 public:
  // Starts `command`. `on_ready` runs once it listens, and `on_exit` receives the bridge's exit status.
  LocalServer(Loop& loop, LocalUrl url, std::vector<std::string> command, std::function<void()> on_ready,
              std::function<void(int)> on_exit);

  bool is_ready() const { return listener_.has_value(); }
  const LocalUrl& url() const { return url_; }
  // The listener to connect to. Throws if the server no longer listens.
  const Listener& listener();
  // Sends SIGTERM to the server. `on_exit` then receives `status` instead of the server's own.
  void stop(int status);

 private:
  void spawn(std::vector<std::string> command);
  bool find_listener();
  void poll();
  void handle_signal(int number);

  LocalUrl url_;
  std::function<void()> on_ready_;
  std::function<void(int)> on_exit_;
  Signals signals_;
  Event poller_;
  pid_t pid_ = 0;
  unsigned polls_ = 0;
  std::optional<int> status_;
  std::optional<Listener> listener_;
};

}  // namespace papc::http
