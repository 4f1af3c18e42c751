// Looks peers up in the kernel's table, and resets the TCP connections that a compartment may no longer use.
#pragma once

#include "enforcement/mode.h"
#include "isolation/compartment.h"
#include "labeling/peer_table.h"

namespace papc {

// The maps of the network programs. The file programs share all but `peers`.
struct NetworkMaps {
  int compartments;
  int call_counters;
  int locks;
  int flows;
  int peers;
};

class ConnectionChecker {
 public:
  ConnectionChecker(int peers_map, SupervisorMode mode) : peers_map_(peers_map), mode_(mode) {}

  papc_peer find_peer(papc_peer_key address) const;
  std::optional<papc_peer> find_listener(papc_peer_key address) const;
  // Resets each connection on which the compartment's label or lease no longer lets it send.
  void reset_lower_connections(const Compartment& compartment) const;
  // Resets each connection whose peer differs from that in `former`, and is now forbidden. True if there was one.
  bool reset_forbidden_connections(const Compartment& compartment, const PeerTable& former) const;

 private:
  using Predicate = std::function<bool(const papc_peer_key& local, const papc_peer_key& remote)>;

  std::optional<papc_peer> find_longest_match(papc_peer_role role, papc_peer_key address) const;
  bool reset_connections(const Compartment& compartment, const Predicate& is_forbidden) const;

  int peers_map_;
  SupervisorMode mode_;
};

}  // namespace papc
