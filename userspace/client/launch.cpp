#include "client/launch.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "base/error.h"
#include "base/launch_spec.h"
#include "base/process.h"
#include "base/stream_kind.h"
#include "client/client.h"
#include "client/terminal.h"

namespace papc::cli {
namespace {

std::string with_returns(std::string_view text) {
  std::string lines;
  for (const char c : text) lines += c == '\n' ? "\r\n" : std::string(1, c);
  return lines;
}

// Returns the error of the write that failed, or 0. A raw terminal needs `add_returns` for plain lines.
int copy_stream(const Fd& from, const Fd& to, bool add_returns) {
  std::array<char, 65536> chunk;
  for (;;) {
    pollfd ready{from.get(), POLLIN, 0};
    poll(&ready, 1, -1);
    const ssize_t size = read(from.get(), chunk.data(), chunk.size());
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (size <= 0) return 0;
    const std::string_view bytes(chunk.data(), size);
    if (!(add_returns ? write_all(to.get(), with_returns(bytes)) : write_all(to.get(), bytes))) return errno;
  }
}

// The daemon takes only pipes and sockets, which cannot block it. A file or terminal is copied through a pipe here.
class Streams {
 public:
  explicit Streams(bool errors_are_raw) {
    for (int stream = 0; stream < 3; ++stream) {
      const bool is_null = is_null_device(stream);
      if (is_null ? stream != STDIN_FILENO : is_relayable(stream)) {
        relayed_.push_back(duplicate(stream));
        continue;
      }
      Pipe pipe = make_pipe();
      if (stream == STDIN_FILENO) {
        relayed_.push_back(std::move(pipe.reader));
        if (!is_null) std::thread(copy_stream, duplicate(stream), std::move(pipe.writer), false).detach();
      } else {
        relayed_.push_back(std::move(pipe.writer));
        outputs_.emplace_back(
            [=, this](const Fd& from, const Fd& to) {
              write_errors_.at(stream) = copy_stream(from, to, errors_are_raw && stream == STDERR_FILENO);
            },
            std::move(pipe.reader), duplicate(stream));
      }
    }
  }
  Streams(const Streams&) = delete;
  Streams& operator=(const Streams&) = delete;
  ~Streams() { relayed_.clear(); }

  std::vector<int> descriptors() const { return {relayed_[0].get(), relayed_[1].get(), relayed_[2].get(), 0, 1, 2}; }

  // Once the daemon has its copies, these must close, or neither end would see the other's end of file.
  void let_go() {
    relayed_.clear();
    const Fd null = open_file("/dev/null", O_RDWR);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) dup2(null.get(), stream);
  }

  // The command wrote to a pipe, and may not have learned that the file behind it was full.
  void finish() {
    outputs_.clear();
    const int error = write_errors_[STDOUT_FILENO];
    if (error != 0 && error != EPIPE) fail("write the command's output", error);
  }

 private:
  std::array<int, 3> write_errors_{};
  std::vector<Fd> relayed_;
  std::vector<std::jthread> outputs_;
};

bool is_same_stream(int a, int b) {
  struct stat first{}, second{};
  return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

}  // namespace

void add_client_fields(nlohmann::json& request, const Agent& agent) {
  // VS Code and its forks run one extension host for each window, and servers inherit its environment.
  const char* entry_point = getenv("VSCODE_ESM_ENTRYPOINT");
  request["is_editor_window"] =
      entry_point != nullptr && std::string_view(entry_point).ends_with("/extensionHostProcess");
  request["client_pid"] = getppid();
  request["has_no_project"] = agent.has_no_project;
}

int launch(const Common& common, const Agent& agent, const LaunchOptions& options) {
  const Fd signals = watch_signals({SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGWINCH});
  // In the background, reading the terminal then ends the input, and does not stop the job.
  for (const int number : {SIGPIPE, SIGTTIN}) static_cast<void>(signal(number, SIG_IGN));

  std::error_code removed;
  LaunchSpec spec{std::filesystem::current_path(removed), umask(0), options.command};
  for (char** variable = environ; *variable != nullptr; ++variable) spec.environment.emplace_back(*variable);
  const Fd sealed = spec.seal();

  // The connection closes first, so that the daemon lets go of the pipes that the copying threads read.
  std::optional<Terminal> terminal;
  std::optional<Streams> streams;
  Client client(common.socket);
  const bool merges = is_same_stream(STDOUT_FILENO, STDERR_FILENO);
  nlohmann::json request{{"command", options.server.empty() ? "exec" : "run"},
                         {"server", options.server},
                         {"principal", agent.principal},
                         {"conversation", agent.conversation},
                         {"tmp", spec.tmp_names()},
                         {"merge_output", merges}};
  if (!options.server.empty()) add_client_fields(request, agent);
  if (options.server.empty() && Terminal::is_interactive()) request["window"] = terminal.emplace().window();
  std::vector<int> fds = streams.emplace(terminal && merges).descriptors();
  fds.insert(fds.begin(), sealed.get());
  client.request(request, fds);
  streams->let_go();

  std::array<pollfd, 2> events{{{client.fd(), POLLIN, 0}, {signals.get(), POLLIN, 0}}};
  for (;;) {
    poll(events.data(), events.size(), -1);
    if (const int caught = events[1].revents != 0 ? next_signal(signals.get()) : 0) {
      const auto tell = [&](const nlohmann::json& message) { write_all(client.fd(), message.dump() + "\n"); };
      if (caught != SIGWINCH) {
        tell({{"signal", caught}});
      } else if (terminal) {
        tell({{"window", terminal->window()}});
      }
    }
    if (events[0].revents == 0) continue;
    if (const auto status = client.receive([](const nlohmann::json&) {})) {
      streams->finish();
      return *status;
    }
  }
}

}  // namespace papc::cli
