// Adapts a Streamable HTTP server to stdio. It runs inside the server's compartment, and is untrusted.
#pragma once

#include <string>
#include <vector>

#include "http/address.h"

namespace papc::http {

// Starts `command`, and relays between the standard streams and `url`. Returns the exit status.
int bridge(const LocalUrl& url, const std::vector<std::string>& command);

}  // namespace papc::http
