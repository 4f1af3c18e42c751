// Signals, and the steps around starting a command and seeing it end.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "base/fd.h"

namespace papc {

// Blocks these signals, and returns the descriptor that they arrive on.
Fd watch_signals(std::initializer_list<int> numbers);
// Takes one from such a descriptor, or returns 0.
int next_signal(int watched);

// The words as exec takes them, ending in null.
std::vector<char*> pointers_to(std::vector<std::string>& words);
void reset_signal_actions();
// Becomes `command`, with no signal blocked. Failing that, says why and exits as a shell would.
[[noreturn]] void execute(std::vector<std::string> command);
// A status from wait, as a shell would give it.
int shell_status(int status);

}  // namespace papc
