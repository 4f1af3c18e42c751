// Running another program, and collecting what it prints.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/credentials.h"
#include "base/fd.h"

namespace papc::setup {

inline constexpr const char* this_program = "/proc/self/exe";

struct Command {
  std::vector<std::string> words;
  std::optional<Account> account;        // if root is to run it as another, with no capabilities
  std::vector<std::string> environment;  // all that it gets, besides PATH
  std::string input;
};

struct Outcome {
  int status = 0;  // as a shell gives it
  std::string output;
  std::string errors;

  // Why it failed, as one line.
  std::string complaint() const;
};

// It runs in /, and is asked to end with this object or this process.
class Subprocess {
 public:
  explicit Subprocess(Command command);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  bool has_ended(std::chrono::milliseconds wait) const;
  // Kills it if it takes longer than `limit`.
  Outcome finish(std::chrono::seconds limit = std::chrono::minutes(2));

 private:
  pid_t pid_ = 0;
  Fd pidfd_;
  Fd output_;
  Fd errors_;
};

}  // namespace papc::setup
