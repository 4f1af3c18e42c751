#include "setup/subprocess.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "base/child_process.h"
#include "base/error.h"
#include "base/process.h"
#include "base/sealed_file.h"
#include "base/text.h"

namespace papc::setup {
namespace {

[[noreturn]] void become_command(Command& command, std::array<int, 3> streams) {
  try {
    for (int stream = 0; stream < 3; ++stream) check(dup2(streams.at(stream), stream), "redirect a stream");
    check(chdir("/"), "change directory");
    if (command.account && geteuid() == 0) drop_privileges(*command.account);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (const char* path = getenv("PATH")) command.environment.push_back("PATH=" + std::string(path));
    execvpe(command.words.front().c_str(), pointers_to(command.words).data(), pointers_to(command.environment).data());
    fail("run " + command.words.front());
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, error.what());
  }
  _exit(127);
}

}  // namespace

std::string Outcome::complaint() const {
  const auto lines = split(errors, '\n');
  if (lines.empty()) return "it ended with status " + std::to_string(status);
  return printable(lines.back().substr(lines.back().starts_with("papc: ") ? 6 : 0));
}

Subprocess::Subprocess(Command command) {
  const Fd input = seal_bytes(command.input);
  lseek(input.get(), 0, SEEK_SET);
  Pipe output = make_pipe();
  Pipe errors = make_pipe();
  static_cast<void>(signal(SIGCHLD, SIG_DFL));
  pid_ = check(fork(), "start a process");
  if (pid_ == 0) become_command(command, {input.get(), output.writer.get(), errors.writer.get()});
  pidfd_ = Fd(check(syscall(SYS_pidfd_open, pid_, 0), "watch a process"));
  output_ = std::move(output.reader);
  errors_ = std::move(errors.reader);
}

Subprocess::~Subprocess() {
  if (pid_ == 0) return;
  kill(pid_, SIGTERM);
  waitpid(pid_, nullptr, 0);
}

bool Subprocess::has_ended(std::chrono::milliseconds wait) const {
  pollfd ended{pidfd_.get(), POLLIN, 0};
  return poll(&ended, 1, static_cast<int>(wait.count())) > 0;
}

Outcome Subprocess::finish(std::chrono::seconds limit) {
  Outcome outcome;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::array<pollfd, 2> streams{{{output_.get(), POLLIN, 0}, {errors_.get(), POLLIN, 0}}};
  while (streams[0].fd >= 0 || streams[1].fd >= 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      kill(pid_, SIGKILL);
      outcome.errors += "\nit did not finish within " + std::to_string(limit.count()) + " s";
      break;
    }
    if (poll(streams.data(), streams.size(), 1000) <= 0) continue;
    for (pollfd& stream : streams) {
      if (stream.revents == 0) continue;
      std::array<char, 65536> chunk;
      const ssize_t size = read(stream.fd, chunk.data(), chunk.size());
      if (size > 0) (stream.fd == output_.get() ? outcome.output : outcome.errors).append(chunk.data(), size);
      if (size == 0) stream.fd = -1;
    }
  }
  pid_ = 0;
  outcome.status = reap(pidfd_.get());
  return outcome;
}

}  // namespace papc::setup
