// Where MCP clients keep their servers, and which conversation the servers of each file belong in.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace papc::setup {

struct ConfigLocation {
  std::string_view client;
  std::string_view path;  // from a project's directory, or from the home directory
  // For a file whose servers serve every project: how the client, as it starts one, spells the project's directory.
  std::string_view open_project;
};

std::span<const ConfigLocation> project_configs();

struct ClientConfig {
  std::string_view client;
  std::string path;
  std::string_view open_project;  // empty for a project's own file
};

// Those of a user, whether or not they exist.
std::vector<ClientConfig> user_configs(const std::string& home);

// The outermost directory around `directory`, below `home` and with the same owner, that holds a repository or a
// client's configuration. Clients read those of the directories above them too.
std::string project_root(const std::string& directory, const std::string& home);

// A --conversation that starts with '.' or '/' is a directory, and stands for the conversation of its project: the one
// that the project's wrapped servers name, or else one named after it.
bool names_directory(std::string_view conversation);
std::string conversation_of(const std::string& directory, const std::string& home);
// True for `home`, / and a directory that the user cannot modify, where a client starts a server when it knows no
// better.
bool is_outside_projects(const std::string& directory, const std::string& home);

// The --conversation for the servers of `file`, or for those that it lists under `project`.
std::string conversation_for(const std::string& file, const std::string& project, const std::string& home);
// The project of a file such as .vscode/mcp.json, or else the directory that it is in.
std::string directory_served_by(const std::string& file);

}  // namespace papc::setup
