// Makes one of papc's library calls fail. fault_injection.c defines the faults.
#pragma once

#include "daemon.h"

namespace papc::test {

// `names`, separated by spaces, are the active faults for this object's lifetime.
class ScopedFault {
 public:
  explicit ScopedFault(const std::string& names) { write_file(get_path(), names, 0644); }
  ScopedFault(const ScopedFault&) = delete;
  ScopedFault& operator=(const ScopedFault&) = delete;
  ~ScopedFault() { unlink(get_path().c_str()); }

  static std::string get_path() { return test_root() + "/fault"; }
};

// The papc command with these `arguments`, subject to the active faults.
inline Command make_faultable_command(const Command& arguments) {
  Command command{"env", "LD_PRELOAD=" + test_root() + "/fault_injection.so",
                  "PAPC_FAULT_FILE=" + ScopedFault::get_path(), test_root() + "/libexec/papc/papc"};
  command.append_range(arguments);
  return command;
}

}  // namespace papc::test
