// The caller's terminal, while a command runs on one of its own: each key goes through as it is typed.
#pragma once

#include <termios.h>

#include <array>
#include <cstdint>

#include "base/fd.h"

namespace papc::cli {

class Terminal {
 public:
  // Whether stdin and stdout are a terminal, with this process in its foreground.
  static bool is_interactive();

  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  // Rows, columns, and the width and height in pixels.
  std::array<uint16_t, 4> window() const;

 private:
  Fd fd_;
  termios saved_{};
};

}  // namespace papc::cli
