// A child process with pipes to its input and output.
#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "base/fd.h"

namespace papc::test {

using Command = std::vector<std::string>;

class Process {
 public:
  Process(const Command& command, uid_t account, const std::string& directory);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void tell(const std::string& line) { write_all(input_.get(), line + "\n"); }
  // Its next line, or "ended".
  std::string answer();
  std::string ask(const std::string& line) { return tell(line), answer(); }
  // False if it ends before it has printed `text` on stderr.
  bool await_error(const std::string& text);
  // Closes its input, and returns its exit status.
  int finish();
  // All that it has printed and ask() has not returned. Complete after finish().
  const std::string& output() const { return output_; }
  const std::string& errors() const { return errors_; }

 private:
  bool read_more();

  pid_t pid_;
  Fd input_;
  Fd output_pipe_;
  Fd error_pipe_;
  std::string output_;
  std::string errors_;
};

// Runs a shell command as root, and throws if it fails.
std::string shell(const std::string& command, const std::string& directory = "/");

}  // namespace papc::test
