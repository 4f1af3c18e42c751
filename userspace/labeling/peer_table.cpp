#include "labeling/peer_table.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "labeling/path_table.h"

bool operator==(const papc_peer& a, const papc_peer& b) { return std::memcmp(&a, &b, sizeof a) == 0; }
bool operator==(const papc_peer_key& a, const papc_peer_key& b) { return std::memcmp(&a, &b, sizeof a) == 0; }

namespace papc {
namespace {

constexpr uint16_t dns_port = 53;

constexpr IpAddress ipv4(uint8_t a, uint8_t b = 0, uint8_t c = 0, uint8_t d = 0) {
  return {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, a, b, c, d};
}

bool is_ipv4(const IpAddress& address) { return std::equal(address.begin(), address.begin() + 12, ipv4(0).begin()); }
bool is_ipv4_loopback(const IpAddress& address) { return is_ipv4(address) && address[12] == 127; }
bool is_unspecified(const IpAddress& address) { return address == IpAddress{} || address == ipv4(0); }

papc_peer_key key_for(papc_peer_role role, IpAddress address, unsigned prefix, uint16_t port) {
  for (unsigned byte = prefix / 8; byte < address.size(); ++byte)
    address.at(byte) &= byte == prefix / 8 ? 0xff00 >> prefix % 8 : 0;
  papc_peer_key key = peer_key(address, port);
  key.role = role;
  key.bits = PAPC_PEER_KEY_FIXED_BITS + prefix;
  return key;
}

// The table is in order of length.
const papc_peer* longest_match(const PeerTable& table, papc_peer_role role, const IpAddress& address, uint16_t port) {
  for (auto longer = table.end(); longer != table.begin();) {
    const uint32_t bits = std::prev(longer)->first.bits;
    const auto found = table.find(key_for(role, address, bits - PAPC_PEER_KEY_FIXED_BITS, port));
    if (found != table.end()) return &found->second;
    longer = table.lower_bound({.bits = bits});
  }
  return nullptr;
}

void add_listed(PeerTable& table, const Peer& peer, const IpAddress& address, const HostNetwork& host) {
  const papc_peer value = rule_for(peer);
  if (peer.listen) {
    // An IPv6 wildcard socket takes IPv4 connections too.
    const unsigned prefix = !is_unspecified(address) ? 128 : is_ipv4(address) ? 96 : 0;
    table[key_for(PAPC_ROLE_LISTEN, address, prefix, peer.port)] = value;
    if (is_unspecified(address)) return;
  } else if (peer.port != 0 && (is_ipv4_loopback(address) || host.addresses.contains(address))) {
    table[key_for(PAPC_ROLE_TAKEN, {}, 0, peer.port)] = value;
  }
  const auto [entry, added] = table.emplace(key_for(PAPC_ROLE_REMOTE, address, peer.prefix, peer.port), value);
  if (added) return;
  entry->second.accepts &= value.accepts;
  entry->second.flags |= value.flags;
  if (entry->second.label != value.label) {
    spdlog::warn("{} shares the address {} with a peer of another label, so that address is refused", peer.address,
                 to_string(address));
    entry->second.flags = PAPC_PEER_HOST;
  }
}

}  // namespace

HostNetwork HostNetwork::read() {
  HostNetwork host;
  ifaddrs* first = nullptr;
  check(getifaddrs(&first), "list this host's addresses");
  for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
    for (const sockaddr* address :
         {one->ifa_addr, (one->ifa_flags & IFF_BROADCAST) != 0 ? one->ifa_broadaddr : nullptr}) {
      if (address != nullptr && (address->sa_family == AF_INET || address->sa_family == AF_INET6)) {
        host.addresses.insert(address_of(peer_key(*address)));
      }
    }
  }
  freeifaddrs(first);

  const std::string settings = access("/etc/resolv.conf", R_OK) == 0 ? read_file("/etc/resolv.conf") : "";
  for (const auto line : split(settings, '\n')) {
    const auto value = field_of(line, "nameserver");
    const std::string text(value.substr(0, value.find_first_of(" \t\r%#;")));
    IpAddress address{};
    if (inet_pton(AF_INET6, (!text.contains(':') ? "::ffff:" + text : text).c_str(), address.data()) == 1) {
      host.resolvers.insert(address);
    }
  }
  return host;
}

bool PeerKeyOrder::operator()(const papc_peer_key& a, const papc_peer_key& b) const {
  return std::memcmp(&a, &b, sizeof a) < 0;
}

PeerTable compile_peers(const std::vector<Peer>& peers, const ResolvedNames& names, const HostNetwork& host) {
  PeerTable table;
  for (const Peer& peer : peers) {
    if (peer.kind == Peer::Kind::network) add_listed(table, peer, peer.ip, host);
    if (peer.kind != Peer::Kind::host_name || !names.contains(peer.name)) continue;
    for (const IpAddress& address : names.at(peer.name)) add_listed(table, peer, address, host);
  }

  const auto add_default = [&](const IpAddress& address, unsigned prefix, uint16_t port, uint32_t flags) {
    table.emplace(key_for(PAPC_ROLE_REMOTE, address, prefix, port), papc_peer{.flags = flags, .prefix = prefix});
  };
  for (const IpAddress& resolver : host.resolvers) {
    if (is_ipv4_loopback(resolver) || host.addresses.contains(resolver))
      add_default(resolver, 128, dns_port, uint32_t{PAPC_PEER_LISTED} | PAPC_EXTERNAL);
  }
  for (const IpAddress& address : host.addresses) {
    if (!is_ipv4_loopback(address)) add_default(address, 128, 0, PAPC_PEER_HOST);
  }
  // Loopback; then multicast and broadcast, which reach this host's services too.
  add_default(ipv4(127), 104, 0, PAPC_PEER_HOST);
  add_default({0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}, 128, 0, PAPC_PEER_HOST);
  add_default(ipv4(224), 100, 0, PAPC_PEER_HOST);
  add_default({0xff}, 8, 0, PAPC_PEER_HOST);
  add_default(ipv4(255, 255, 255, 255), 128, 0, PAPC_PEER_HOST);
  return table;
}

papc_peer peer_in(const PeerTable& table, papc_peer_key address) {
  papc_unspecified_means_loopback(&address);
  return papc_choose_peer(longest_match(table, PAPC_ROLE_REMOTE, address_of(address), ntohs(address.port)),
                          longest_match(table, PAPC_ROLE_REMOTE, address_of(address), 0));
}

std::optional<papc_peer> listener_in(const PeerTable& table, papc_peer_key address) {
  const papc_peer* found = longest_match(table, PAPC_ROLE_LISTEN, address_of(address), ntohs(address.port));
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

papc_peer_key peer_key(const IpAddress& address, uint16_t port) {
  papc_peer_key key{.bits = PAPC_PEER_KEY_FIXED_BITS + 128, .port = htons(port)};
  std::memcpy(key.address, address.data(), address.size());
  return key;
}

IpAddress address_of(const papc_peer_key& key) {
  IpAddress address{};
  std::memcpy(address.data(), key.address, address.size());
  return address;
}

std::string to_string(const IpAddress& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(is_ipv4(address) ? AF_INET : AF_INET6, &address[is_ipv4(address) ? 12 : 0], text.data(), text.size());
  return text.data();
}

std::string to_string(const papc_peer_key& key) {
  const IpAddress address = address_of(key);
  return (is_ipv4(address) ? to_string(address) : "[" + to_string(address) + "]") + ":" +
         std::to_string(ntohs(key.port));
}

}  // namespace papc
