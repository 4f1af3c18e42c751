#include "setup/clients.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "labeling/fingerprint.h"
#include "setup/editor.h"
#include "setup/server_command.h"
#include "setup/text_file.h"

namespace papc::setup {
namespace {

namespace fs = std::filesystem;

constexpr auto in_project = std::to_array<ConfigLocation>({
    {"Claude Code", ".mcp.json"},
    {"VS Code", ".vscode/mcp.json"},
    {"Cursor", ".cursor/mcp.json"},
    {"Codex", ".codex/config.toml"},
    {"Gemini CLI", ".gemini/settings.json"},
});

// Cursor and VS Code start such servers in the home directory, and the others in the project. VS Code fails to expand
// ${workspaceFolder} in these files, so the daemon finds the project (see ClientLink). Claude Desktop has no projects.
constexpr auto in_home = std::to_array<ConfigLocation>({
    {"Claude Code", ".claude.json", "."},
    {"Claude Code", ".mcp.json", "."},
    {"Claude Desktop", ".config/Claude/claude_desktop_config.json", "default"},
    {"VS Code", ".config/Code/User/mcp.json", "."},
    {"VS Code", ".config/Code/User/settings.json", "."},
    {"VS Code", ".config/Code - Insiders/User/mcp.json", "."},
    {"VS Code", ".config/VSCodium/User/mcp.json", "."},
    {"VS Code", ".vscode-server/data/User/mcp.json", "."},
    {"VS Code", ".copilot/mcp-config.json", "."},
    {"Cursor", ".cursor/mcp.json", "${workspaceFolder}"},
    {"Codex", ".codex/config.toml", "."},
    {"Gemini CLI", ".gemini/settings.json", "."},
    {"Claude Code", "/etc/claude-code/managed-mcp.json", "."},
    {"Codex", "/etc/codex/config.toml", "."},
    {"Gemini CLI", "/etc/gemini-cli/settings.json", "."},
});

// Variables that move a client's files, and the start of the path that each replaces.
constexpr auto moved_by = std::to_array<std::pair<const char*, std::string_view>>(
    {{"XDG_CONFIG_HOME", ".config/"}, {"CODEX_HOME", ".codex/"}, {"CLAUDE_CONFIG_DIR", ""}});

std::string real_path(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) fail("locate " + printable(path), error.value());
  return real.has_filename() ? real : real.parent_path();
}

bool is_present(const std::string& directory, std::string_view name) {
  return access(std::string(directory).append("/").append(name).c_str(), F_OK) == 0;
}

std::string conversation_in(const std::string& file) {
  try {
    for (const ConfiguredServer& server : list_servers(TextFile(file).text(), file)) {
      if (server.state != ConfiguredServer::State::wrapped) continue;
      if (server.run.conversation.empty()) return "default";
      if (is_name(server.run.conversation)) return server.run.conversation;
    }
  } catch (const Error&) {
    return {};  // a client starts no server from a file that cannot be read
  }
  return {};
}

}  // namespace

std::span<const ConfigLocation> project_configs() { return in_project; }

std::vector<ClientConfig> user_configs(const std::string& home) {
  std::vector<ClientConfig> configs;
  if (home.empty()) return configs;
  for (const ConfigLocation& location : in_home) {
    const std::string usual = fs::path(home) / location.path;
    configs.push_back({location.client, usual, location.open_project});
    for (const auto& [variable, start] : moved_by) {
      const char* directory = getenv(variable);
      const bool moves = start.empty() ? location.path == ".claude.json" : location.path.starts_with(start);
      if (directory == nullptr || *directory != '/' || !moves) continue;
      const std::string moved = (fs::path(directory) / location.path.substr(start.size())).lexically_normal();
      if (moved != usual) configs.push_back({location.client, moved, location.open_project});
    }
  }
  std::error_code none;
  for (fs::directory_iterator profile(home + "/.config/Code/User/profiles", none), end; profile != end;
       profile.increment(none)) {
    configs.push_back({"VS Code", profile->path() / "mcp.json", "."});
  }
  return configs;
}

std::string project_root(const std::string& directory, const std::string& home) {
  std::string root = real_path(directory);
  struct stat own{}, status{};
  if (stat(root.c_str(), &own) != 0) return root;
  for (std::string above = root; above != "/" && above != home; above = std::string(parent_of(above))) {
    if (stat(above.c_str(), &status) != 0 || status.st_uid != own.st_uid) break;
    const auto has_config = [&](const ConfigLocation& config) { return is_present(above, config.path); };
    if (is_present(above, ".git") || std::ranges::any_of(in_project, has_config)) root = above;
  }
  return root;
}

bool names_directory(std::string_view conversation) {
  return conversation.starts_with('.') || conversation.starts_with('/');
}

std::string conversation_of(const std::string& directory, const std::string& home) {
  const std::string root = project_root(directory, home);
  if (root == home || root == "/") return "default";
  for (const ConfigLocation& config : in_project) {
    if (std::string named = conversation_in(root + "/" + std::string(config.path)); !named.empty()) return named;
  }
  const std::string name = to_name(base_name(root), 40);
  return (name.empty() ? "project" : name) + "-" + fingerprint(root).substr(0, 6);
}

bool is_outside_projects(const std::string& directory, const std::string& home) {
  const std::string root = project_root(directory, home);
  return root == home || root == "/" || (access(root.c_str(), W_OK) != 0 && !is_present(root, ".git"));
}

std::string conversation_for(const std::string& file, const std::string& project, const std::string& home) {
  if (!project.empty()) return project.starts_with('/') && !project.contains('$') ? project : ".";
  std::error_code missing;
  for (const ClientConfig& config : user_configs(home)) {
    // These names mean the same wherever they are kept.
    const std::string_view name = base_name(config.path);
    const bool is_named = name == base_name(file) && (name == ".claude.json" || name == "claude_desktop_config.json");
    if (is_named || fs::equivalent(config.path, file, missing)) return std::string(config.open_project);
  }
  return conversation_of(directory_served_by(file), home);
}

std::string directory_served_by(const std::string& file) {
  const fs::path path = fs::absolute(file).lexically_normal();
  for (const ConfigLocation& config : in_project) {
    const std::string_view whole = path.native();
    if (whole.ends_with("/" + std::string(config.path)))
      return std::string(whole.substr(0, whole.size() - config.path.size()));
  }
  return path.parent_path();
}

}  // namespace papc::setup
