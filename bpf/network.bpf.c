// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The network rule, attached to the cgroup that holds one daemon's compartments. The packet programs are the
// authority. The others refuse early, so that a caller gets an error and not a silence.
#include "compartment.bpf.h"
// clang-format off
#include <bpf/bpf_endian.h>
#include <linux/errno.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
// clang-format on

char LICENSE[] SEC("license") = "Dual MIT/GPL";

// Under the portable engine the supervisor has raised the compartment before a connection gets here.
int raise_in_kernel = 0;

enum { DROP, PASS };
enum { AF_INET = 2, LOOPBACK_INDEX = 1, SOL_SOCKET = 1, SO_REUSEADDR = 2, SO_REUSEPORT = 15, SO_ZEROCOPY = 60 };
enum { TCP_FLAGS_OFFSET = 13, TCP_SYN = 2, TCP_RST = 4, TCP_ACK = 16 };

struct {
  __uint(type, BPF_MAP_TYPE_LPM_TRIE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, 1 << 18);
  __type(key, struct papc_peer_key);
  __type(value, struct papc_peer);
} peers SEC(".maps");

struct contact {
  __u64 socket;
  struct papc_peer_key remote;
};

// Whom each UDP socket has sent to. Nobody else may reach it.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 16384);
  __type(key, struct contact);
  __type(value, __u32);
} contacts SEC(".maps");

struct socket_state {
  __u64 compartment;
  __u64 last_refusal;  // so that retransmissions are reported once
};

struct {
  __uint(type, BPF_MAP_TYPE_SK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC | BPF_F_CLONE);
  __type(key, int);
  __type(value, struct socket_state);
} sockets SEC(".maps");

struct address_flow {
  struct papc_flow flow;
  struct papc_peer_key address;
};

struct packet {
  struct papc_peer_key near;  // the compartment's end
  struct papc_peer_key far;
  __u8 protocol;
  __u8 tcp_flags;
};

PAPC_INLINE struct papc_peer_key endpoint6(__u32 a, __u32 b, __u32 c, __u32 d, __u16 port) {
  return (struct papc_peer_key){.bits = PAPC_PEER_KEY_FIXED_BITS + 128, .port = port, .address = {a, b, c, d}};
}

PAPC_INLINE struct papc_peer_key endpoint4(__u32 address, __u16 port) {
  return endpoint6(0, 0, bpf_htonl(0xffff), address, port);
}

PAPC_INLINE struct papc_peer find_peer(const struct papc_peer_key* address) {
  struct papc_peer_key any_port = *address;
  any_port.port = 0;
  return papc_choose_peer(bpf_map_lookup_elem(&peers, address), bpf_map_lookup_elem(&peers, &any_port));
}

PAPC_INLINE const struct papc_peer* find_listener(struct papc_peer_key address) {
  address.role = PAPC_ROLE_LISTEN;
  return bpf_map_lookup_elem(&peers, &address);
}

PAPC_INLINE struct address_flow flow_to(const struct papc_compartment* self, enum papc_op op,
                                        const struct papc_peer_key* address, const struct papc_peer* peer) {
  return (struct address_flow){.flow = {.compartment = self->id,
                                        .label = READ_ONCE(self->label),
                                        .object_label = peer->label,
                                        .size = sizeof *address,
                                        .kind = PAPC_OBJECT_ADDRESS,
                                        .op = op,
                                        .traits = peer->flags & PAPC_TRAITS},
                               .address = *address};
}

// The compartment whose socket would receive a packet sent on this host from `from` to `to`.
#define NOBODY 0
#define OUTSIDER (~0ULL)
PAPC_INLINE __u64 receiver_of(void* context, int protocol, const struct papc_peer_key* from,
                              const struct papc_peer_key* to) {
  struct bpf_sock_tuple tuple = {};
  __u32 size = sizeof tuple.ipv4;
  if (to->address[0] == 0 && to->address[1] == 0 && to->address[2] == bpf_htonl(0xffff)) {
    tuple.ipv4.saddr = from->address[3];
    tuple.ipv4.daddr = to->address[3];
    tuple.ipv4.sport = from->port;
    tuple.ipv4.dport = to->port;
  } else {
    size = sizeof tuple.ipv6;
    __builtin_memcpy(tuple.ipv6.saddr, from->address, sizeof from->address);
    __builtin_memcpy(tuple.ipv6.daddr, to->address, sizeof to->address);
    tuple.ipv6.sport = from->port;
    tuple.ipv6.dport = to->port;
  }
  struct bpf_sock* socket = protocol == IPPROTO_TCP ? bpf_sk_lookup_tcp(context, &tuple, size, BPF_F_CURRENT_NETNS, 0)
                                                    : bpf_sk_lookup_udp(context, &tuple, size, BPF_F_CURRENT_NETNS, 0);
  if (!socket) return NOBODY;
  const struct socket_state* state = bpf_sk_storage_get(&sockets, socket, nullptr, 0);
  const __u64 owner = state ? state->compartment : OUTSIDER;
  bpf_sk_release(socket);
  return owner;
}

// False for anything but TCP or UDP straight after a plain IP header. An option could route the packet through a host
// that is not its peer.
PAPC_INLINE int parse(struct __sk_buff* skb, int outbound, struct packet* packet) {
  struct papc_peer_key* source = outbound ? &packet->near : &packet->far;
  struct papc_peer_key* destination = outbound ? &packet->far : &packet->near;
  __u32 offset = sizeof(struct ipv6hdr);
  if (skb->protocol == bpf_htons(0x0800)) {
    struct iphdr header;
    if (bpf_skb_load_bytes(skb, 0, &header, sizeof header) != 0 || header.ihl * 4 != sizeof header) return 0;
    *source = endpoint4(header.saddr, 0);
    *destination = endpoint4(header.daddr, 0);
    packet->protocol = header.protocol;
    offset = sizeof header;
  } else {
    struct ipv6hdr header;
    if (bpf_skb_load_bytes(skb, 0, &header, sizeof header) != 0) return 0;
    const __u32* from = header.saddr.in6_u.u6_addr32;
    const __u32* to = header.daddr.in6_u.u6_addr32;
    *source = endpoint6(from[0], from[1], from[2], from[3], 0);
    *destination = endpoint6(to[0], to[1], to[2], to[3], 0);
    packet->protocol = header.nexthdr;
  }
  __u16 ports[2];
  if (bpf_skb_load_bytes(skb, offset, ports, sizeof ports) != 0) return 0;
  source->port = ports[0];
  destination->port = ports[1];
  if (packet->protocol == IPPROTO_UDP) return 1;
  return packet->protocol == IPPROTO_TCP &&
         bpf_skb_load_bytes(skb, offset + TCP_FLAGS_OFFSET, &packet->tcp_flags, 1) == 0;
}

PAPC_INLINE int opens_connection(const struct packet* packet) {
  return (packet->tcp_flags & (TCP_SYN | TCP_ACK)) == TCP_SYN;
}

// The peer of a connection is the address that the socket knows, whatever NAT has made of the packet.
PAPC_INLINE void use_socket_address(const struct bpf_sock* socket, struct packet* packet) {
  // Every field is read before the choice: the verifier allows no computed offset into a socket.
  const __u32 v4 = READ_ONCE(socket->dst_ip4);
  packet->far = endpoint6(READ_ONCE(socket->dst_ip6[0]), READ_ONCE(socket->dst_ip6[1]), READ_ONCE(socket->dst_ip6[2]),
                          READ_ONCE(socket->dst_ip6[3]), READ_ONCE(socket->dst_port));
  if (socket->family == AF_INET) packet->far = endpoint4(v4, packet->far.port);
}

PAPC_INLINE int refuse_packet(struct papc_compartment* self, struct bpf_sock* socket, enum papc_op op,
                              const struct packet* packet, const struct papc_peer* peer, enum papc_verdict verdict) {
  struct socket_state* state = bpf_sk_storage_get(&sockets, socket, nullptr, 0);
  const __u64 refusal = (__u64)get_call_count(self) << 32 | (__u64)packet->far.port << 16 | verdict;
  if (!state || state->last_refusal == refusal) return DROP;
  state->last_refusal = refusal;
  struct address_flow report = flow_to(self, op, &packet->far, peer);
  report.flow.verdict = verdict;
  if (observing) let_through(self, &report.flow, op == PAPC_OP_RECEIVE ? peer->label : 0);
  emit(self, &report.flow, sizeof report);
  return DROP;
}

PAPC_INLINE int judge(struct papc_compartment* self, struct bpf_sock* socket, int outbound, const struct packet* packet,
                      const struct papc_peer* peer) {
  const struct papc_rights own = papc_rights_of(self);
  const enum papc_verdict verdict = outbound ? papc_check_send(own, peer) : papc_check_receive(own, peer);
  if (verdict == PAPC_ALLOW) return PASS;
  return refuse_packet(self, socket, outbound ? PAPC_OP_SEND : PAPC_OP_RECEIVE, packet, peer, verdict);
}

PAPC_INLINE int filter_tcp(struct __sk_buff* skb, struct papc_compartment* self, struct bpf_sock* socket, int outbound,
                           struct packet* packet) {
  const int local = skb->ifindex == LOOPBACK_INDEX;
  const int listening = socket->state == BPF_TCP_LISTEN;
  // A reset carries no data, and is how a connection that a raise has cut gets its end.
  if (!listening && (packet->tcp_flags & TCP_RST)) return PASS;
  const struct papc_peer* visitor = find_listener(packet->near);
  if (visitor) {
    if (outbound && opens_connection(packet)) return DROP;
    self->connected = 1;
    return judge(self, socket, outbound, packet, visitor);
  }
  if (listening) {
    if (local && receiver_of(skb, IPPROTO_TCP, &packet->near, &packet->far) == self->id) return PASS;
    if (!observing) return DROP;
    const struct papc_peer nobody = {};
    packet->far = packet->near;
    return refuse_packet(self, socket, PAPC_OP_LISTEN, packet, &nobody, PAPC_HOST_SERVICE);
  }

  const struct papc_peer_key wire = packet->far;
  use_socket_address(socket, packet);
  struct papc_peer peer = find_peer(&packet->far);
  if (local && !(peer.flags & PAPC_PEER_LISTED)) {
    // Only a connection's first packet chooses its other end.
    if (!opens_connection(packet) || receiver_of(skb, IPPROTO_TCP, &packet->near, &wire) == self->id) return PASS;
    peer.flags = PAPC_PEER_HOST;
  }
  if (outbound && opens_connection(packet)) self->connected = 1;
  return judge(self, socket, outbound, packet, &peer);
}

PAPC_INLINE int filter_udp(struct __sk_buff* skb, struct papc_compartment* self, struct bpf_sock* socket, int outbound,
                           const struct packet* packet) {
  struct papc_peer peer = find_peer(&packet->far);
  if (skb->ifindex == LOOPBACK_INDEX) {
    const __u64 other_end = receiver_of(skb, IPPROTO_UDP, &packet->near, &packet->far);
    if (other_end == self->id) return PASS;
    if (!(peer.flags & PAPC_PEER_LISTED) || (other_end != NOBODY && other_end != OUTSIDER)) peer.flags = PAPC_PEER_HOST;
  }
  const struct contact contact = {.socket = bpf_get_socket_cookie(skb), .remote = packet->far};
  __u32* last_call = bpf_map_lookup_elem(&contacts, &contact);
  if (!outbound) return last_call ? judge(self, socket, 0, packet, &peer) : DROP;
  if (judge(self, socket, 1, packet, &peer) == DROP) return DROP;
  const __u32 call = get_call_count(self);
  if (!last_call || *last_call != call) {
    bpf_map_update_elem(&contacts, &contact, &call, BPF_ANY);
    struct address_flow report = flow_to(self, PAPC_OP_SEND, &packet->far, &peer);
    emit(self, &report.flow, sizeof report);
  }
  return PASS;
}

PAPC_INLINE int filter(struct __sk_buff* skb, int outbound) {
  struct bpf_sock* socket = skb->sk;
  if (!socket) return DROP;
  socket = bpf_sk_fullsock(socket);
  if (!socket) return DROP;
  struct papc_compartment* self = compartment_of(bpf_sk_cgroup_id(socket));
  struct packet packet = {};
  if (!self || !parse(skb, outbound, &packet)) return DROP;
  return packet.protocol == IPPROTO_TCP ? filter_tcp(skb, self, socket, outbound, &packet)
                                        : filter_udp(skb, self, socket, outbound, &packet);
}

SEC("cgroup_skb/egress")
int egress(struct __sk_buff* skb) { return filter(skb, 1) || observing; }

SEC("cgroup_skb/ingress")
int ingress(struct __sk_buff* skb) { return filter(skb, 0) || observing; }

PAPC_INLINE int refuse(int error) {
  bpf_set_retval(-error);
  return DROP;
}

// Connecting to a peer, or listening for one, takes on its label before the first packet.
PAPC_INLINE int meet(struct papc_compartment* self, enum papc_op op, const struct papc_peer_key* address,
                     const struct papc_peer* peer, int error) {
  struct address_flow report = flow_to(self, op, address, peer);
  enum papc_verdict verdict = papc_check_connect(papc_rights_of(self), peer);
  if (verdict == PAPC_ALLOW && !papc_within(peer->label, report.flow.label)) {
    verdict = raise_in_kernel ? raise_label(self, peer->label, PAPC_ANY_LABEL, PAPC_ANY_LABEL, 0) : PAPC_HELD;
    report.flow.raised = verdict == PAPC_ALLOW;
  }
  report.flow.verdict = verdict;
  if (observing && verdict != PAPC_ALLOW) let_through(self, &report.flow, peer->label);
  if (raise_in_kernel) {
    name_process(&report.flow);
  } else {
    report.flow.pid = self->connecting_pid;
    __builtin_memcpy(report.flow.process, self->connecting_process, sizeof report.flow.process);
  }
  emit(self, &report.flow, sizeof report);
  return verdict == PAPC_ALLOW || observing ? PASS : refuse(error);
}

PAPC_INLINE int connect_to(struct bpf_sock_addr* context, struct papc_peer_key address) {
  struct papc_compartment* self = compartment_of(bpf_get_current_cgroup_id());
  if (!self) return refuse(EACCES);
  papc_unspecified_means_loopback(&address);
  const struct papc_peer peer = find_peer(&address);
  // Connecting a UDP socket sends nothing, and resolvers do it just to sort addresses. But the host can read the
  // address.
  const int is_silent = context->protocol != IPPROTO_TCP && !(peer.flags & PAPC_PEER_LISTED);
  if (is_silent && papc_check_send(papc_rights_of(self), &peer) != PAPC_WRITE_DOWN) return PASS;
  int error = EACCES;
  if (peer.flags & PAPC_PEER_HOST) {
    const struct papc_peer_key anywhere = {};
    const __u64 listener = receiver_of(context, IPPROTO_TCP, &anywhere, &address);
    if (listener == self->id) return PASS;
    if (listener == NOBODY) error = ECONNREFUSED;
  }
  return meet(self, PAPC_OP_CONNECT, &address, &peer, error);
}

PAPC_INLINE int bind_to(struct bpf_sock_addr* context, struct papc_peer_key address) {
  struct papc_compartment* self = compartment_of(bpf_get_current_cgroup_id());
  if (!self) return refuse(EACCES);
  if (address.port == 0) return PASS;
  const struct papc_peer* visitor = find_listener(address);
  if (visitor && context->protocol == IPPROTO_TCP) return meet(self, PAPC_OP_LISTEN, &address, visitor, EACCES);
  const struct papc_peer_key port = {.bits = PAPC_PEER_KEY_FIXED_BITS, .role = PAPC_ROLE_TAKEN, .port = address.port};
  const struct papc_peer* owner = bpf_map_lookup_elem(&peers, &port);
  if (!owner) return PASS;
  struct address_flow report = flow_to(self, PAPC_OP_LISTEN, &address, owner);
  report.flow.verdict = PAPC_PEER_ADDRESS;
  if (observing) let_through(self, &report.flow, 0);
  emit(self, &report.flow, sizeof report);
  return observing ? PASS : refuse(EACCES);
}

PAPC_INLINE struct papc_peer_key requested4(const struct bpf_sock_addr* context) {
  return endpoint4(READ_ONCE(context->user_ip4), READ_ONCE(context->user_port));
}

PAPC_INLINE struct papc_peer_key requested6(const struct bpf_sock_addr* context) {
  return endpoint6(READ_ONCE(context->user_ip6[0]), READ_ONCE(context->user_ip6[1]), READ_ONCE(context->user_ip6[2]),
                   READ_ONCE(context->user_ip6[3]), READ_ONCE(context->user_port));
}

SEC("cgroup/connect4")
int connect4(struct bpf_sock_addr* context) { return connect_to(context, requested4(context)); }

SEC("cgroup/connect6")
int connect6(struct bpf_sock_addr* context) { return connect_to(context, requested6(context)); }

SEC("cgroup/bind4")
int bind4(struct bpf_sock_addr* context) { return bind_to(context, requested4(context)); }

SEC("cgroup/bind6")
int bind6(struct bpf_sock_addr* context) { return bind_to(context, requested6(context)); }

SEC("cgroup/sock_create")
int create(struct bpf_sock* socket) {
  struct socket_state* state = bpf_sk_storage_get(&sockets, socket, nullptr, BPF_SK_STORAGE_GET_F_CREATE);
  if (!state) return refuse(ENOMEM);
  state->compartment = bpf_get_current_cgroup_id();
  return PASS;
}

// The kernel itself announces a group's address to the local network, in packets that no program here sees.
PAPC_INLINE int joins_group(int level, int name) {
  if (level == IPPROTO_IP && (name == IP_ADD_MEMBERSHIP || name == IP_ADD_SOURCE_MEMBERSHIP)) return 1;
  if (level == IPPROTO_IPV6 && name == IPV6_ADD_MEMBERSHIP) return 1;
  return (level == IPPROTO_IP || level == IPPROTO_IPV6) &&
         (name == MCAST_JOIN_GROUP || name == MCAST_JOIN_SOURCE_GROUP);
}

SEC("cgroup/setsockopt")
int set_option(struct bpf_sockopt* option) {
  // A zero-copy send queues pages, which could be filled after the packet has been judged.
  if (option->level == SOL_SOCKET && option->optname == SO_ZEROCOPY) return refuse(EOPNOTSUPP);
  if (joins_group(option->level, option->optname)) return refuse(EACCES);
  if (option->level == IPPROTO_IP && option->optname == IP_OPTIONS && option->optlen != 0) return refuse(EACCES);
  // A port shared with another program would hand each the other's traffic, so asking to share one has no effect.
  const struct bpf_sock* socket = option->sk;
  const int shares =
      option->optname == SO_REUSEPORT || (option->optname == SO_REUSEADDR && socket && socket->protocol == IPPROTO_UDP);
  // A length of -1 skips the kernel's handler, and 0 gives it the caller's own value.
  option->optlen = option->level == SOL_SOCKET && shares ? -1 : 0;
  return PASS;
}
