#include "enforcement/network/connection_checker.h"

#include <bpf/bpf.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>

#include "base/error.h"
#include "isolation/socket_diag.h"

namespace papc {
namespace {

struct DiagRequest {
  inet_diag_req_v2 body;
  nlattr attribute;  // from here on, a filter for one cgroup's sockets
  inet_diag_bc_op condition;
  std::array<char, sizeof(uint64_t)> cgroup;
};

std::vector<inet_diag_msg> list_connections(uint64_t cgroup, uint8_t family) {
  constexpr uint8_t filter_size = sizeof(inet_diag_bc_op) + sizeof cgroup;
  DiagRequest request{{family, IPPROTO_TCP, 0, 0,
                       1U << TCP_ESTABLISHED | 1U << TCP_SYN_SENT | 1U << TCP_CLOSE_WAIT | 1U << TCP_FIN_WAIT1 |
                           1U << TCP_FIN_WAIT2 | 1U << TCP_CLOSING | 1U << TCP_LAST_ACK},
                      {sizeof(nlattr) + filter_size, INET_DIAG_REQ_BYTECODE},
                      {INET_DIAG_BC_CGROUP_COND, filter_size, filter_size + 4}};
  std::memcpy(request.cgroup.data(), &cgroup, sizeof cgroup);
  const auto responses = send_diag_request(SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, std::as_bytes(std::span(&request, 1)));
  if (!responses) fail("list connections with sock_diag", responses.error());
  std::vector<inet_diag_msg> connections;
  for (const std::string& response : *responses)
    response.copy(reinterpret_cast<char*>(&connections.emplace_back()), sizeof(inet_diag_msg));
  return connections;
}

void destroy_connection(uint8_t family, const inet_diag_sockid& id) {
  const inet_diag_req_v2 request{family, IPPROTO_TCP, 0, 0, UINT32_MAX, id};
  const int error = send_diag_request(SOCK_DESTROY, NLM_F_ACK, std::as_bytes(std::span(&request, 1))).error_or(0);
  if (error == EOPNOTSUPP) fail("reset a connection without CONFIG_INET_DIAG_DESTROY", error);
  // With these two, the connection has closed since it was listed.
  if (error != 0 && error != ENOENT && error != ESTALE) fail("reset a connection", error);
}

papc_peer_key make_endpoint_key(uint8_t family, const __be32* address, __be16 port) {
  papc_peer_key key{.bits = PAPC_PEER_KEY_FIXED_BITS + 128, .port = port, .address = {0, 0, htonl(0xffff), address[0]}};
  if (family == AF_INET6) std::memcpy(key.address, address, sizeof key.address);
  return key;
}

}  // namespace

std::optional<papc_peer> ConnectionChecker::find_longest_match(papc_peer_role role, papc_peer_key address) const {
  address.bits = PAPC_PEER_KEY_FIXED_BITS + 128;
  address.role = role;
  papc_peer peer{};
  if (bpf_map_lookup_elem(peers_map_, &address, &peer) == 0) return peer;
  if (errno != ENOENT) fail("look up a peer in the kernel's table");
  return {};
}

papc_peer ConnectionChecker::find_peer(papc_peer_key address) const {
  papc_unspecified_means_loopback(&address);
  const auto on_port = find_longest_match(PAPC_ROLE_REMOTE, address);
  address.port = 0;
  const auto on_any_port = find_longest_match(PAPC_ROLE_REMOTE, address);
  return papc_choose_peer(on_port ? &*on_port : nullptr, on_any_port ? &*on_any_port : nullptr);
}

std::optional<papc_peer> ConnectionChecker::find_listener(papc_peer_key address) const {
  return find_longest_match(PAPC_ROLE_LISTEN, address);
}

void ConnectionChecker::reset_lower_connections(const Compartment& compartment) const {
  reset_connections(compartment, [&](const papc_peer_key& local, const papc_peer_key& remote) {
    const papc_peer peer = find_listener(local).value_or(find_peer(remote));
    const papc_verdict verdict = papc_check_send(compartment.get_rights(), &peer);
    return verdict == PAPC_WRITE_DOWN || verdict == PAPC_NARROWED;
  });
}

// The packet programs check only the first packet to an unlisted address of this host, so they would not stop these.
bool ConnectionChecker::reset_forbidden_connections(const Compartment& compartment, const PeerTable& former) const {
  if (compartment.state->connected == 0) return false;
  return reset_connections(compartment, [&](const papc_peer_key& local, const papc_peer_key& remote) {
    const auto listener = find_listener(local);
    const auto former_listener = listener_in(former, local);
    if (former_listener && !listener) return true;
    const papc_peer peer = listener.value_or(find_peer(remote));
    const papc_rights rights = compartment.get_rights();
    return peer != former_listener.value_or(peer_in(former, remote)) &&
           (papc_check_send(rights, &peer) != PAPC_ALLOW || papc_check_receive(rights, &peer) != PAPC_ALLOW);
  });
}

bool ConnectionChecker::reset_connections(const Compartment& compartment, const Predicate& is_forbidden) const {
  if (!mode_.is_enforcing()) return false;
  bool has_reset = false;
  for (const uint8_t family : {AF_INET, AF_INET6}) {
    for (const inet_diag_msg& connection : list_connections(compartment.cgroup.id(), family)) {
      const inet_diag_sockid& id = connection.id;
      if (!is_forbidden(make_endpoint_key(family, id.idiag_src, id.idiag_sport),
                        make_endpoint_key(family, id.idiag_dst, id.idiag_dport)))
        continue;
      has_reset = true;
      destroy_connection(family, id);
    }
  }
  return has_reset;
}

}  // namespace papc
