// `papc serve`, and the option --http that it shares with `papc run`.
#pragma once

#include "cli/commands.h"

namespace papc::cli {

// The hidden command that speaks HTTP to a server, inside its compartment.
inline constexpr const char* bridge_command = "http-bridge";

struct ServerOptions {
  std::string name;
  std::string url;  // empty for a stdio server
};

struct ServeOptions {
  std::string listen = "127.0.0.1:7337";
  std::string token_file;  // empty for the server's own, under the caller's home
  std::vector<std::string> hosts;
  std::vector<std::string> origins;
  size_t max_session_count = 64;
  std::string idle = "30m";
};

// What the daemon is to start, so that `command` is a stdio server.
LaunchOptions as_stdio_server(const ServerOptions& server, const std::vector<std::string>& command);
int serve(const Common& common, const Agent& agent, const LaunchOptions& server, const ServeOptions& options);

}  // namespace papc::cli
