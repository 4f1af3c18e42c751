#include "client/terminal.h"

#include <sys/ioctl.h>

#include "base/error.h"

namespace papc::cli {

bool Terminal::is_interactive() {
  return tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetpgrp(STDOUT_FILENO) == getpgrp();
}

Terminal::Terminal() : fd_(duplicate(STDIN_FILENO)) {
  check(tcgetattr(fd_.get(), &saved_), "read the terminal's modes");
  termios raw = saved_;
  cfmakeraw(&raw);
  check(tcsetattr(fd_.get(), TCSADRAIN, &raw), "set the terminal's modes");
}

// Modes that were raw already may be those of another papc on this terminal, which puts the real ones back.
Terminal::~Terminal() {
  if ((saved_.c_lflag & (ICANON | ISIG)) != 0 || (saved_.c_oflag & OPOST) != 0)
    tcsetattr(fd_.get(), TCSADRAIN, &saved_);
}

std::array<uint16_t, 4> Terminal::window() const {
  winsize size{};
  ioctl(fd_.get(), TIOCGWINSZ, &size);
  return {size.ws_row, size.ws_col, size.ws_xpixel, size.ws_ypixel};
}

}  // namespace papc::cli
