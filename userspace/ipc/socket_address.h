// Converts a socket address to the key that the network programs look up.
#pragma once

#include <netinet/in.h>

#include <cstring>

#include "abi.h"

namespace papc {

// `address` is of the family AF_INET or AF_INET6.
inline papc_peer_key peer_key(const sockaddr& address) {
  papc_peer_key key{.bits = PAPC_PEER_KEY_FIXED_BITS + 128};
  if (address.sa_family == AF_INET) {
    const auto& v4 = reinterpret_cast<const sockaddr_in&>(address);
    key.port = v4.sin_port;
    key.address[2] = htonl(0xffff);
    key.address[3] = v4.sin_addr.s_addr;
  } else {
    const auto& v6 = reinterpret_cast<const sockaddr_in6&>(address);
    key.port = v6.sin6_port;
    std::memcpy(key.address, &v6.sin6_addr, sizeof key.address);
  }
  return key;
}

}  // namespace papc
