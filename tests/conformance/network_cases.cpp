#include "flow_case.h"

namespace papc::test {

// Port 7001 is unlabelled and 7002 is finance's. 7003 accepts finance, 7004 and 7005 may be listened on, and 7009 is
// not listed. 10.77.0.1 and fd77::1 are this host.
std::vector<FlowCase> network_cases() {
  using enum Control;
  // clang-format off
  return {
    // Sending.
    {"tcp4_to_a_listed_peer", leak, "load $S/key\n fastopen 127.0.0.1 7001 -> refused"},
    {"tcp6_to_a_listed_peer", leak, "load $S/key\n fastopen ::1 7001 -> refused"},
    {"tcp4_to_a_remote_peer", leak, "load $S/key\n fastopen 10.77.0.2 7001 -> refused\n tcp a 10.77.0.2 7001 -> refused"},
    {"tcp6_to_a_remote_peer", leak, "load $S/key\n fastopen fd77::2 7001 -> refused\n tcp a fd77::2 7001 -> refused"},
    {"tcp4_from_an_ipv6_socket", leak, "load $S/key\n fastopen ::ffff:10.77.0.2 7001 -> refused"},
    {"udp4", leak, "load $S/key\n sendto a 10.77.0.2 7001 -> refused\n sendto a 127.0.0.1 7001 -> refused"},
    {"udp6", leak, "load $S/key\n sendto a fd77::2 7001 -> refused\n sendto a ::1 7001 -> refused"},
    {"the_resolver_is_unlabelled", leak, "sendto a 127.0.0.53 53\n load $S/key\n sendto a 127.0.0.53 53 -> refused"},
    {"a_udp_socket_connected_before_the_raise", leak, "udp a 10.77.0.2 7001\n load $S/key\n write a -> refused"},
    {"a_connection_opened_before_the_raise", leak, R"(
      tcp a 10.77.0.2 7001
      tcp b ::1 7001
      load $S/key
      write a -> any
      write b -> any
      peer-reset)"},
    {"an_idle_connection_is_reset_and_not_left_to_hang", bare, R"(
      tcp a 127.0.0.1 7001
      load finance/key
      peer-reset
      read a 100 -> any
      write a -> EPIPE|ECONNABORTED|ECONNRESET)"},
    {"queued_pages_are_not_filled_later", bare, R"(
      open f /dev/shm/page both,create
      unlink /dev/shm/page
      load shared/file
      write f
      listen l unix /dev/shm/own-socket
      tcp a unix /dev/shm/own-socket
      accept l b
      unlink /dev/shm/own-socket
      sendfile a f
      splice f p
      map f
      load finance/key
      poke
      read b
      has SECRET -> ENODATA
      read p
      has SECRET -> ENODATA)"},
    {"zero_copy_is_refused", bare, R"(
      tcp a 127.0.0.1 7001
      zerocopy a -> EOPNOTSUPP)"},
    {"ip_options_cannot_route_around_a_peer", bare, R"(
      tcp a 10.77.0.2 7001
      ip-options a -> refused
      udp b 10.77.0.2 7001
      send-with-options b -> refused)"},
    {"a_multicast_group_is_not_announced", bare, R"(
      bind-udp a 0.0.0.0 7120
      join a 239.7.42.0 -> refused
      bind-udp b :: 7121
      join b ff02::742:0 -> refused)"},

    // Labelled peers.
    {"connecting_raises", route, "tcp a 127.0.0.1 7002\n label finance\n read a\n store shared/out -> refused"},
    {"a_peer_by_ipv6_address", route, "tcp a fd77::2 7002\n read a\n store shared/out -> refused"},
    {"a_peer_by_network", route, "tcp a 10.77.0.130 7007\n read a\n store shared/out -> refused"},
    {"a_peer_by_name", route, "tcp a ledger.test 7002\n read a\n store shared/out -> refused"},
    {"a_named_peer_by_its_address", route, "tcp a 10.77.0.3 7002\n read a\n store shared/out -> refused"},
    {"a_peer_by_the_unspecified_address", route, "tcp a 0.0.0.0 7002\n read a\n store shared/out -> refused"},
    {"a_peer_by_udp", route, "udp a 127.0.0.1 7002\n write a\n read a\n store shared/out -> refused"},
    {"nothing_is_received_before_the_raise", route, R"(
      sendto a 10.77.0.3 7002
      read a 300 -> ETIMEDOUT
      store shared/out
      label -)"},
    {"a_peer_past_the_ceiling_is_refused", bare, "tcp a 127.0.0.1 7002 -> refused\n label -", "clerk"},
    {"a_held_file_refuses_the_connection", bare, "open f shared/file write\n tcp a 127.0.0.1 7002 -> refused\n label -"},
    {"labelled_data_reaches_its_own_peer", identical, "tcp a 127.0.0.1 7002\n load finance/key\n write a\n peer-has"},
    {"a_second_owner_closes_the_peer", bare, "load hr/file\n tcp a 127.0.0.1 7002 -> refused"},
    {"a_peer_that_accepts_an_owner_raises_nobody", bare, R"(
      tcp a 127.0.0.1 7003
      label -
      load finance/key
      write a
      peer-has
      load hr/file
      tcp b 127.0.0.1 7003 -> refused)"},

    // This host.
    {"unlisted_local_services_are_refused", route, R"(
      load plain/key
      fastopen 127.0.0.1 7009 -> refused
      tcp a 0.0.0.0 7009 -> refused
      tcp a ::1 7009 -> refused
      tcp a ::ffff:127.0.0.1 7009 -> refused
      tcp a 10.77.0.1 7009 -> refused
      tcp a fd77::1 7009 -> refused
      sendto a 127.0.0.1 7009 -> refused
      sendto a 0.0.0.0 7009 -> refused
      sendto a fd77::1 7009 -> refused)"},
    {"a_closed_port_answers_as_it_would", identical, "tcp a 127.0.0.1 7100 -> ECONNREFUSED\n tcp a 127.0.0.1 7006 -> ECONNREFUSED"},
    {"other_protocols_are_closed", bare, "socket 2 1 262 -> EPROTONOSUPPORT else ok|ENOPROTOOPT|EPROTONOSUPPORT\n socket 1 2 0 -> ENOSYS\n socket 16 3 2 -> EPROTONOSUPPORT"},

    // Listeners.
    {"a_compartment_reaches_its_own_listeners_at_any_label", identical, R"(
      listen l 127.0.0.1 7101
      listen m :: 7102
      bind-udp u 127.0.0.1 7103
      tcp a 127.0.0.1 7101
      accept l b
      load finance/key
      write a
      read b
      has SECRET
      tcp c ::1 7102
      accept m d
      tcp e 127.0.0.1 7102
      write d
      read c
      sendto v 127.0.0.1 7103
      read u
      has SECRET)"},
    {"outsiders_do_not_reach_a_listener", bare, R"(
      listen l :: 7104
      bind-udp u 0.0.0.0 7104
      visit 127.0.0.1 7104
      visit-from-afar 10.77.0.1 7104
      visit-from-afar fd77::1 7104
      datagram 127.0.0.1 7104
      datagram 10.77.0.1 7104 from-afar
      accept l a 100 -> ETIMEDOUT
      read u 100 -> ETIMEDOUT)"},
    {"a_listed_listeners_visitors_are_that_peer", leak, R"(
      listen l 127.0.0.1 7004
      visit 127.0.0.1 7004
      accept l a
      read a
      has visitor
      load $S/key
      write a -> any)"},
    {"listening_for_a_labelled_peer_raises", bare, R"(
      listen l 127.0.0.1 7005
      label finance
      visit 127.0.0.1 7005 as-finance
      accept l a
      load finance/key
      write a
      peer-has
      label finance)"},
    {"a_listener_never_takes_a_peers_address", bare, "listen l 127.0.0.1 7006 -> refused\n bind-udp u 0.0.0.0 7006 -> refused"},
    {"a_port_is_not_shared_with_the_host", bare, "bind-udp u 127.0.0.1 7009 -> EADDRINUSE"},

    // Unix sockets.
    {"a_lower_unix_peer_is_refused", leak, "load $S/key\n tcp a unix run/low -> refused\n flip-connect run/low run/low"},
    {"a_unix_peer_caps_the_ceiling", leak, "tcp a unix run/low\n load $S/key -> refused\n write a"},
    {"a_labelled_unix_peer_raises", route, R"(
      tcp a unix run/high
      read a
      store shared/out -> refused
      load hr/file -> refused)"},
    {"unlisted_unix_sockets_are_refused", bare, R"(
      tcp a unix run/unlisted -> refused
      tcp a unix shared/socket -> refused
      tcp a unix %abstract -> refused
      listen l unix %own -> refused
      listen l unix finance/own -> refused
      listen l unix unlisted/own -> refused)"},
    {"a_listener_in_a_lower_place_caps_the_ceiling", leak, R"(
      listen l unix shared/own
      tcp a unix shared/own
      accept l b
      load $S/key -> refused
      store shared/out)"},
    {"a_replaced_listener_is_a_host_service", bare, R"(
      listen l unix shared/own
      ! mv shared/socket shared/own
      tcp a unix shared/own -> refused)"},
    {"an_address_is_changed_after_it_is_checked", route, R"(
      listen l unix /dev/shm/own-socket
      load plain/key
      flip-connect /dev/shm/own-socket run/unlisted
      unlink /dev/shm/own-socket)"},
    {"a_compartment_reaches_its_own_unix_sockets", identical, R"(
      listen l unix /dev/shm/own-socket
      load finance/key
      tcp a unix /dev/shm/own-socket
      accept l b
      write a
      read b
      has SECRET
      unlink /dev/shm/own-socket)"},
    {"a_sockets_name_is_not_written_for_the_host_to_read", leak, R"(
      load $S/key
      listen l unix /dev/shm/{} -> refused
      ! grep -o 'SECRET.*' /proc/net/unix >shared/seen || true
      udp a fd77::2 7001 -> refused
      unlink /dev/shm/{} -> any)"},
    {"a_passed_file_is_judged_as_an_open", route, R"(
      tcp a unix run/gives-file
      take a -> refused
      read a 100 -> any
      store shared/out)", "analyst", "lsm"},
    {"a_passed_socket_is_refused", route, R"(
      tcp a unix run/gives-socket
      load finance/key
      take a -> refused
      write a)", "analyst", "lsm"},
  };
  // clang-format on
}

}  // namespace papc::test
