// `papc run` and `papc exec`: hand the standard streams to the daemon, and wait.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace papc::cli {

// papc's own failure to run a command. It is apart from the statuses that a command commonly has.
inline constexpr int not_launched = 125;

struct Common {
  std::string socket = "/run/papc/papc.sock";
  bool json = false;
};

struct Agent {
  std::string principal;
  std::string conversation;
  bool has_no_project = false;  // `conversation` was given as a directory that is in no project
};

// Adds what identifies the MCP client, which is this process's parent, to the `request` of a server that it started.
void add_client_fields(nlohmann::json& request, const Agent& agent);

struct LaunchOptions {
  std::string server;  // empty for `exec`
  std::vector<std::string> command;
};

// Returns the command's exit status, or throws.
int launch(const Common& common, const Agent& agent, const LaunchOptions& options);

}  // namespace papc::cli
