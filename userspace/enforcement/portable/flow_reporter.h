// Sends the portable engine's flows to the mediator, in the format of the kernel's own reports.
#pragma once

#include <fcntl.h>

#include <span>

#include "abi.h"
#include "base/fd.h"

namespace papc {

class FlowReporter {
 public:
  explicit FlowReporter(int flow_socket) : socket_(flow_socket) {}

  // Fills in the sizes and the process name of `flow`. If the socket is full, counts the flow as lost in `state`.
  void report_flow(papc_compartment& state, papc_flow flow, const std::string& object, const std::string& source);
  void read_process_name(pid_t pid, std::span<char, 16> name);

 private:
  int socket_;
  // Each open waits for its report, so the last process's comm file is kept open.
  pid_t last_pid_ = 0;
  Fd last_comm_;
};

}  // namespace papc
