#include "http/client/local_server.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"

namespace papc::http {
namespace {

using namespace std::chrono_literals;

constexpr auto poll_interval = 10ms;
constexpr auto slow_poll_interval = 100ms;
constexpr unsigned polls_before_notice = 500;
// A previous replica of the server takes up to 4 s to exit.
constexpr auto port_release_timeout = 5s;

// Compartments share the host's port space, although their listeners are unreachable from outside.
uint16_t claim_port(const LocalUrl& url) {
  const Address requested = *Address::of(url.port == 0 ? "0.0.0.0" : url.host, url.port);
  for (auto waited = 0ms;; waited += slow_poll_interval) {
    if (const Fd socket = requested.bind()) return Address::of_socket(socket.get()).port();
    if (const int error = errno; error != EADDRINUSE || waited >= port_release_timeout) {
      throw Error(fmt::format("the server cannot have port {}: {}", url.port, std::strerror(error)),
                  "Write {port} in its place, in the URL and the command, and papc gives each copy a free one");
    }
    std::this_thread::sleep_for(slow_poll_interval);
  }
}

}  // namespace

LocalServer::LocalServer(Loop& loop, LocalUrl url, std::vector<std::string> command, std::function<void()> on_ready,
                         std::function<void(int)> on_exit)
    : url_(std::move(url)),
      on_ready_(std::move(on_ready)),
      on_exit_(std::move(on_exit)),
      signals_(loop, [this](int number) { handle_signal(number); }),
      poller_(loop, [this] { poll(); }) {
  url_.port = claim_port(url_);
  spawn(std::move(command));
  poller_.arm_after(poll_interval);
}

void LocalServer::spawn(std::vector<std::string> command) {
  const std::string port = std::to_string(url_.port);
  setenv("PORT", port.c_str(), 1);
  for (std::string& word : command) {
    for (size_t at = 0; (at = word.find(any_port, at)) != std::string::npos;) word.replace(at, any_port.size(), port);
  }

  pid_ = check(fork(), "start the server");
  setpgid(pid_, 0);  // in both processes, to avoid a race
  if (pid_ != 0) return;
  // An HTTP server's stdout is log output.
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  reset_signal_actions();
  execute(std::move(command));
}

bool LocalServer::find_listener() {
  for (Listener& listener : find_own_listeners()) {
    if (listener.address.port() != url_.port) continue;
    listener_ = std::move(listener);
    return true;
  }
  return false;
}

// Polls /proc, because each failed connect would write an audit record. There is no timeout.
void LocalServer::poll() {
  if (find_listener()) return on_ready_();
  if (++polls_ == polls_before_notice) {
    std::string others;
    for (const Listener& listener : find_own_listeners())
      others += fmt::format(" It has port {}.", listener.address.port());
    write_all(STDERR_FILENO, fmt::format("papc: the server does not listen on port {} yet.{} It is given the port in "
                                         "$PORT, and in place of {} in its arguments. Messages wait until it does.\n",
                                         url_.port, others, any_port));
  }
  poller_.arm_after(polls_ < polls_before_notice ? poll_interval : slow_poll_interval);
}

void LocalServer::handle_signal(int number) {
  if (number != SIGCHLD) return void(kill(-pid_, number));
  int status = 0;
  if (waitpid(pid_, &status, WNOHANG) != pid_) return;
  if (!is_ready() && !status_)
    write_all(STDERR_FILENO, fmt::format("papc: the server exited before it listened on port {}\n", url_.port));
  on_exit_(status_.value_or(shell_status(status)));
}

void LocalServer::stop(int status) {
  if (status_) return;
  status_ = status;
  kill(-pid_, SIGTERM);
}

const Listener& LocalServer::listener() {
  if (!listener_->is_held() && !find_listener()) throw Error("it no longer listens on its port");
  return *listener_;
}

}  // namespace papc::http
