#include "enforcement/portable/flow_reporter.h"

#include <sys/ioctl.h>
#include <sys/socket.h>

#include <atomic>

#include "ipc/flow_report.h"

namespace papc {

void FlowReporter::read_process_name(pid_t pid, std::span<char, 16> name) {
  if (std::exchange(last_pid_, pid) == pid && ipc::read_process_name(last_comm_.get(), name)) return;
  last_comm_ = Fd(open(("/proc/" + std::to_string(pid) + "/comm").c_str(), O_RDONLY | O_CLOEXEC));
  ipc::read_process_name(last_comm_.get(), name);
}

void FlowReporter::report_flow(papc_compartment& state, papc_flow flow, const std::string& object,
                               const std::string& source) {
  read_process_name(static_cast<pid_t>(flow.pid), flow.process);
  const std::string message = ipc::encode_flow(flow, object, source);
  int queued_bytes = 0;
  ioctl(socket_, TIOCOUTQ, &queued_bytes);
  const bool is_sent = papc_may_report(&state, &flow, message.size(), queued_bytes, ipc::flow_buffer_bytes) &&
                       send(socket_, message.data(), message.size(), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
  std::atomic_ref(is_sent ? state.sent_flows : state.lost_flows).fetch_add(1);
}

}  // namespace papc
