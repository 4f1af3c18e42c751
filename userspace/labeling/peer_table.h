// The policy's IP peers and this host's own addresses, as the network programs look them up.
#pragma once

#include <sys/socket.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "ipc/socket_address.h"
#include "policy/model/enforcement_policy.h"

bool operator==(const papc_peer& a, const papc_peer& b);
bool operator==(const papc_peer_key& a, const papc_peer_key& b);

namespace papc {

using ResolvedNames = std::map<std::string, std::set<IpAddress>>;

struct HostNetwork {
  std::set<IpAddress> addresses;  // its own, and its networks' broadcast addresses
  std::set<IpAddress> resolvers;

  static HostNetwork read();
};

struct PeerKeyOrder {
  bool operator()(const papc_peer_key& a, const papc_peer_key& b) const;
};
using PeerTable = std::map<papc_peer_key, papc_peer, PeerKeyOrder>;

PeerTable compile_peers(const std::vector<Peer>& peers, const ResolvedNames& names, const HostNetwork& host);

// These find what the network programs would find in the table.
papc_peer peer_in(const PeerTable& table, papc_peer_key address);
std::optional<papc_peer> listener_in(const PeerTable& table, papc_peer_key address);

papc_peer_key peer_key(const IpAddress& address, uint16_t port);
IpAddress address_of(const papc_peer_key& key);
std::string to_string(const IpAddress& address);
std::string to_string(const papc_peer_key& key);

}  // namespace papc
