#include "mediator/process/flow_reader.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/error.h"
#include "labeling/peer_table.h"

namespace papc {
namespace {

// A compartment can report faster than this process reads, so one drain is bounded. Neither buffer holds this many.
constexpr size_t max_drained_report_count = 65536;

int append_report(void* reports, void* data, size_t size) {
  auto& collected = *static_cast<std::vector<std::string>*>(reports);
  collected.emplace_back(static_cast<const char*>(data), size);
  return collected.size() < max_drained_report_count ? 0 : -EAGAIN;
}

// An init, which runs as its user, can write to a worker's socket.
bool is_valid_report(std::string_view report) {
  papc_flow flow{};
  return report.copy(reinterpret_cast<char*>(&flow), sizeof flow) == sizeof flow && flow.op <= PAPC_OP_RECEIVE &&
         flow.verdict <= PAPC_UNREAD && flow.kind != PAPC_OBJECT_LOCATION && sizeof flow + flow.size <= report.size();
}

}  // namespace

FlowReader::FlowReader(Fd ring)
    : ring_fd_(std::move(ring)),
      ring_(ring_buffer__new(ring_fd_.get(), append_report, &reports_, nullptr), ring_buffer__free),
      mountinfo_(open_file("/proc/self/mountinfo", O_RDONLY)),
      mounts_(read_all(mountinfo_.get())) {
  if (!ring_) fail("map the flow ring");
}

void FlowReader::drain_ring(const Handler& handler) {
  ring_buffer__consume(ring_.get());
  if (!reports_.empty()) refresh_mounts();
  for (const std::string& report : std::exchange(reports_, {})) handler(decode_flow(report, std::nullopt));
}

void FlowReader::drain_socket(int socket, uid_t uid, const Handler& handler) {
  std::array<char, sizeof(papc_flow) + size_t{2} * PAPC_PATH_MAX> report;
  for (size_t count = 0; count < max_drained_report_count; ++count) {
    const ssize_t size = recv(socket, report.data(), report.size(), MSG_DONTWAIT);
    if (size <= 0) return;
    const std::string_view bytes(report.data(), size);
    if (is_valid_report(bytes)) handler(decode_flow(bytes, uid));
  }
}

void FlowReader::refresh_mounts() {
  if (pollfd change{mountinfo_.get(), POLLPRI, 0}; poll(&change, 1, 0) > 0) {
    lseek(mountinfo_.get(), 0, SEEK_SET);
    mounts_ = MountTable(read_all(mountinfo_.get()));
  }
}

Flow FlowReader::decode_flow(std::string_view report, std::optional<uid_t> reporter_uid) const {
  papc_flow flow{};
  report.copy(reinterpret_cast<char*>(&flow), sizeof flow);
  std::string object(report.substr(sizeof flow, flow.size));
  std::string source(report.substr(sizeof flow + flow.size, flow.source_size));
  if (flow.kind == PAPC_OBJECT_LOCATION) {
    object = mounts_.path_of({flow.device, object.empty() ? "/" : object});
    if (!source.empty()) source = mounts_.path_of({flow.device, source});
  }
  const bool is_address = flow.kind == PAPC_OBJECT_ADDRESS;
  if (is_address) {
    papc_peer_key address{};
    object.copy(reinterpret_cast<char*>(&address), sizeof address);
    object = to_string(address);
  }
  return {CompartmentId{flow.compartment},
          Label(flow.label),
          Label(flow.object_label),
          static_cast<papc_op>(flow.op),
          static_cast<papc_verdict>(flow.verdict),
          flow.raised != 0,
          is_address,
          reporter_uid && is_address && flow.raised != 0 && flow.let_through == 0,
          flow.pid,
          std::string(flow.process, strnlen(flow.process, sizeof flow.process)),
          std::move(object),
          flow.traits,
          flow.let_through != 0,
          std::move(source),
          Label(flow.source_label),
          flow.is_unaudited == 0,
          reporter_uid};
}

}  // namespace papc
