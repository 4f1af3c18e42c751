#include "enforcement/network/network_programs.h"

#include <bpf/bpf.h>
#include <linux/rtnetlink.h>

#include "base/error.h"
#include "network.skel.h"

namespace papc {
namespace {

network_bpf* open_programs() {
  libbpf_set_print([](libbpf_print_level level, const char* format, va_list arguments) {
    return level == LIBBPF_WARN && getenv("PAPC_BPF_LOG") != nullptr ? vfprintf(stderr, format, arguments) : 0;
  });
  return network_bpf__open();
}

Fd watch_addresses() {
  Fd fd(
      check(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE), "watch this host's addresses"));
  const sockaddr_nl groups{.nl_family = AF_NETLINK, .nl_groups = RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
  check(bind(fd.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof groups), "watch this host's addresses");
  return fd;
}

}  // namespace

NetworkPrograms::NetworkPrograms(Loop& loop, const std::vector<Peer>& peers, const HostNameResolver& resolver,
                                 SupervisorMode mode)
    : peers_(peers),
      resolver_(resolver),
      programs_(open_programs(), network_bpf__destroy),
      address_socket_(watch_addresses()),
      address_changed_(loop, address_socket_.get(), Event::On::readable, [this] {
        while (recv(address_socket_.get(), nullptr, 0, 0) >= 0 || errno == ENOBUFS) {
        }
        update_peer_table();
      }) {
  if (programs_) programs_->rodata->observing = !mode.is_enforcing();
  if (!programs_ || network_bpf__load(programs_.get()) != 0) {
    throw Error("the kernel refused the network programs: " + std::generic_category().message(errno),
                "papc needs Linux 6.1 or later, built with CONFIG_CGROUP_BPF");
  }
  address_changed_.arm();
}

NetworkMaps NetworkPrograms::get_maps() const {
  const auto& maps = programs_->maps;
  return {bpf_map__fd(maps.compartments), bpf_map__fd(maps.call_counters), bpf_map__fd(maps.locks),
          bpf_map__fd(maps.flows), bpf_map__fd(maps.peers)};
}

void NetworkPrograms::attach_programs(const Cgroup& cgroup, bool raise_in_kernel) {
  programs_->bss->raise_in_kernel = raise_in_kernel;
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, programs_->obj) {
    check(bpf_prog_attach(bpf_program__fd(program), cgroup.fd(), bpf_program__expected_attach_type(program),
                          BPF_F_ALLOW_MULTI),
          "attach the network programs");
  }
}

void NetworkPrograms::update_peer_table() {
  PeerTable next = compile_peers(peers_, resolver_.get_addresses(), HostNetwork::read());
  const int peers = bpf_map__fd(programs_->maps.peers);
  for (const auto& [key, peer] : next) {
    const auto old = table_.find(key);
    if (old != table_.end() && old->second == peer) continue;
    check(bpf_map_update_elem(peers, &key, &peer, BPF_ANY), "add a peer to the kernel's table");
  }
  for (const auto& [key, peer] : table_) {
    if (!next.contains(key)) check(bpf_map_delete_elem(peers, &key), "remove a peer from the kernel's table");
  }
  table_ = std::move(next);
}

}  // namespace papc
