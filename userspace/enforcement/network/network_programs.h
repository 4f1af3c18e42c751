// Loads the cgroup programs that check each connection and packet, and keeps their table of peers current.
#pragma once

#include "enforcement/network/connection_checker.h"
#include "enforcement/network/host_name_resolver.h"

struct network_bpf;

namespace papc {

class NetworkPrograms {
 public:
  // `resolver` looks up the names among `peers`. A reload replaces both.
  NetworkPrograms(Loop& loop, const std::vector<Peer>& peers, const HostNameResolver& resolver, SupervisorMode mode);

  NetworkMaps get_maps() const;
  const PeerTable& get_peer_table() const { return table_; }
  // The programs stay attached for as long as the cgroup exists, even if the daemon is killed.
  void attach_programs(const Cgroup& cgroup, bool raise_in_kernel);
  void update_peer_table();

 private:
  const std::vector<Peer>& peers_;
  const HostNameResolver& resolver_;
  std::unique_ptr<network_bpf, void (*)(network_bpf*)> programs_;
  PeerTable table_;
  Fd address_socket_;
  Event address_changed_;
};

}  // namespace papc
