// The two ends of a timed MCP call, which do as little as they can, so that what lies between them is what is measured.
//
//   relay_bench serve                    an echo server
//   relay_bench CONNECTIONS COMMAND...   a client. For each line "FILE CALLS" of its input, it sends the file's text
//   that
//                                        many times, over the connections in turn, and prints each time in microseconds
#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <iostream>
#include <list>
#include <utility>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

namespace papc {
namespace {

// Equally long, so that the server answers by overwriting one with the other.
constexpr std::string_view request_start =
    R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"text":")";
constexpr std::string_view request_end = "\"}  }}\n";
constexpr std::string_view answer_start =
    R"({"jsonrpc":"2.0","id":1,"result":{"isError":false,       "content":[{"type":"text","text":")";
constexpr std::string_view answer_end = "\"}] }}\n";
static_assert(request_start.size() == answer_start.size() && request_end.size() == answer_end.size());

// Its pages are touched only as messages need them.
std::array<char, 16 << 20> buffer;

// One call is in flight at a time, so a line is all there is to read. Empty at the end of the stream.
std::string_view read_line(int fd) {
  size_t size = 0;
  while (size == 0 || buffer[size - 1] != '\n') {
    const ssize_t got = check(read(fd, buffer.data() + size, buffer.size() - size), "read a message");
    if (got == 0) return {};
    size += got;
  }
  return {buffer.data(), size};
}

void serve() {
  for (std::string_view line; !(line = read_line(STDIN_FILENO)).empty();) {
    answer_start.copy(buffer.data(), answer_start.size());
    answer_end.copy(buffer.data() + line.size() - answer_end.size(), answer_end.size());
    if (!write_all(STDOUT_FILENO, line)) fail("answer");
  }
}

// A command with a socket pair for each stream, as a Node client gives it.
class Connection {
 public:
  explicit Connection(char** command) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    std::array<Fd, 2> theirs;
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) {
      std::array<int, 2> ends{};
      check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a socket pair");
      streams_.at(stream) = Fd(ends[0]);
      theirs.at(stream) = Fd(ends[1]);
      posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
    }
    const int error = posix_spawnp(&pid_, *command, &actions, nullptr, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) fail(fmt::format("start {}", *command), error);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    streams_[STDIN_FILENO].reset();
    waitpid(pid_, nullptr, 0);
  }

  double call(std::string_view request, std::string_view expected) {
    const auto start = std::chrono::steady_clock::now();
    if (!write_all(streams_[STDIN_FILENO].get(), request)) fail("send a call");
    const std::string_view answer = read_line(streams_[STDOUT_FILENO].get());
    const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
    if (answer != expected) throw Error("a wrong answer came: " + std::string(answer.substr(0, 300)));
    return taken.count();
  }

 private:
  std::array<Fd, 2> streams_;
  pid_t pid_ = 0;
};

void take_orders(size_t count, char** command) {
  std::list<Connection> connections;
  while (connections.size() < count) connections.emplace_back(command);
  std::string loaded;
  std::string request;
  std::string answer;
  std::string file;
  for (size_t calls = 0; std::cin >> file >> calls;) {
    if (std::exchange(loaded, file) != file) {
      const std::string text = read_file(file);
      request = fmt::format("{}{}{}", request_start, text, request_end);
      answer = fmt::format("{}{}{}", answer_start, text, answer_end);
    }
    std::vector<double> times(calls);
    for (double& time : times) {
      time = connections.front().call(request, answer);
      connections.splice(connections.end(), connections, connections.begin());
    }
    if (!write_all(STDOUT_FILENO, fmt::format("[{}]\n", fmt::join(times, ",")))) fail("print the times");
  }
}

}  // namespace
}  // namespace papc

int main(int argc, char** argv) try {
  argc > 2 ? papc::take_orders(papc::to_number(argv[1]), argv + 2) : papc::serve();
  return 0;
} catch (const papc::Error& error) {
  fmt::print(stderr, "relay_bench: {}\n", error.what());
  return 1;
}
