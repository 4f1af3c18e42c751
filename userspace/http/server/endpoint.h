// `papc serve`: MCP's Streamable HTTP endpoint, which routes each request to its session.
#pragma once

#include "http/address.h"
#include "http/server/request_authenticator.h"
#include "http/server/session.h"

namespace papc::http {

inline constexpr std::string_view endpoint_path = "/mcp";

struct EndpointConfig {
  Address address;
  RequestAuthenticator authenticator;
  Launcher launch;
  size_t max_session_count = 0;  // per token
  std::chrono::seconds idle_timeout{};
};

// Serves until a signal arrives and the servers have exited. `on_ready` receives the bound address.
void serve(EndpointConfig config, const std::function<void(const Address&)>& on_ready);

}  // namespace papc::http
