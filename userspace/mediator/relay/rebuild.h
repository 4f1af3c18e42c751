// Rebuilds a client's protocol-level message from values that its receiver already has, so that it needs no raise.
#pragma once

#include <optional>
#include <string>

#include "mediator/relay/backend.h"

namespace papc {

// Only the id, the protocol version and the client's capabilities are copied, so the client program must be trusted.
// Returns nullopt for any other method, and for a parameter that is neither a constant of the protocol nor known to
// `receiver`.
std::optional<std::string> rebuild_message(const mcp::Message& message, Backend& receiver);

}  // namespace papc
