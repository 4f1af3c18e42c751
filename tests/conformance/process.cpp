#include "process.h"

#include <grp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>

#include "base/error.h"

namespace papc::test {

Process::Process(const Command& command, uid_t account, const std::string& directory) {
  Pipe input = make_pipe();
  Pipe output = make_pipe();
  Pipe errors = make_pipe();
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  for (const Pipe* pipe : {&input, &output, &errors})
    check(fchown(pipe->reader.get(), account, account), "share a pipe");
  pid_ = check(fork(), "fork");
  if (pid_ == 0) {
    dup2(input.reader.get(), STDIN_FILENO);
    dup2(output.writer.get(), STDOUT_FILENO);
    dup2(errors.writer.get(), STDERR_FILENO);
    if (chdir(directory.c_str()) == 0 && setgroups(0, nullptr) == 0 && setgid(account) == 0 && setuid(account) == 0) {
      prctl(PR_SET_PDEATHSIG, SIGTERM);
      execvp(arguments[0], arguments.data());
    }
    _exit(127);
  }
  input_ = std::move(input.writer);
  output_pipe_ = std::move(output.reader);
  error_pipe_ = std::move(errors.reader);
}

Process::~Process() {
  if (pid_ == 0) return;
  kill(pid_, SIGTERM);
  waitpid(pid_, nullptr, 0);
}

bool Process::read_more() {
  constexpr int hung_ms = 120'000;
  if (!output_pipe_ && !error_pipe_) return false;
  std::array<pollfd, 2> ready{{{output_pipe_.get(), POLLIN, 0}, {error_pipe_.get(), POLLIN, 0}}};
  if (poll(ready.data(), ready.size(), hung_ms) == 0) throw Error("a process hangs. It printed: " + errors_);
  for (const bool is_output : {true, false}) {
    if (ready.at(is_output ? 0 : 1).revents == 0) continue;
    Fd& pipe = is_output ? output_pipe_ : error_pipe_;
    std::array<char, 65536> chunk;
    const ssize_t size = read(pipe.get(), chunk.data(), chunk.size());
    size > 0 ? void((is_output ? output_ : errors_).append(chunk.data(), size)) : pipe.reset();
  }
  return true;
}

std::string Process::answer() {
  while (!output_.contains('\n')) {
    if (!read_more()) return "ended";
  }
  std::string line = output_.substr(0, output_.find('\n'));
  output_.erase(0, line.size() + 1);
  return line;
}

bool Process::await_error(const std::string& text) {
  while (!errors_.contains(text)) {
    if (!read_more()) return false;
  }
  return true;
}

int Process::finish() {
  input_.reset();
  while (read_more()) {
  }
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::string shell(const std::string& command, const std::string& directory) {
  Process process({"/bin/sh", "-ec", command}, 0, directory);
  if (process.finish() != 0) throw Error("`" + command + "` failed: " + process.errors());
  return process.output();
}

}  // namespace papc::test
