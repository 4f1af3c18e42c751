// Peers' addresses as a policy writes them.
#pragma once

#include <string_view>

#include "policy/policy.h"

namespace papc::policy {

// The peer at `written`, unlabelled and in its default zone, or throws. A relative socket path starts at `directory`.
Peer parse_address(std::string_view written, std::string_view directory);

// The peer that `url` connects to, or throws if its host is ambiguous. With no scheme, `url` is taken as https.
Peer parse_url_address(std::string_view url);

// Throws unless the peer's address and its `listen` suit each other.
void check_listen(const Peer& peer);

}  // namespace papc::policy
