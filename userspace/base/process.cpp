#include "base/process.h"

#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace papc {

Fd watch_signals(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  sigprocmask(SIG_BLOCK, &set, nullptr);
  return Fd(check(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "watch signals"));
}

int next_signal(int watched) {
  signalfd_siginfo caught{};
  return read(watched, &caught, sizeof caught) > 0 ? static_cast<int>(caught.ssi_signo) : 0;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

void reset_signal_actions() {
  for (int number = 1; number < NSIG; ++number) static_cast<void>(signal(number, SIG_DFL));
}

void execute(std::vector<std::string> command) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvp(command.front().c_str(), pointers_to(command).data());
  const int error = errno;
  write_all(STDERR_FILENO, "papc: cannot run " + printable(command.front()) + ": " + std::strerror(error) + "\n");
  _exit(error == ENOENT ? 127 : 126);
}

int shell_status(int status) { return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status); }

}  // namespace papc
