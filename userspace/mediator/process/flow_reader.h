// Decodes the flows that the kernel and the workers report.
#pragma once

#include <functional>
#include <memory>

#include "labeling/mount_table.h"
#include "mediation/flow.h"

struct ring_buffer;

namespace papc {

class FlowReader {
 public:
  using Handler = std::function<void(const Flow&)>;

  // This needs /proc and bpf(), so it must run before the process is confined.
  explicit FlowReader(Fd ring);

  int get_ring_fd() const { return ring_fd_.get(); }
  // Each reads all that was reported before the call. With an empty ring, the first makes no system call.
  void drain_ring(const Handler& handler);
  void drain_socket(int socket, uid_t uid, const Handler& handler);

 private:
  Flow decode_flow(std::string_view report, std::optional<uid_t> reporter_uid) const;
  void refresh_mounts();

  Fd ring_fd_;
  std::vector<std::string> reports_;
  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ring_;
  Fd mountinfo_;
  MountTable mounts_;
};

}  // namespace papc
