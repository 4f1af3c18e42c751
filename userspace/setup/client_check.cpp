#include "setup/client_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "setup/text_file.h"

namespace papc::setup {

using State = ConfiguredServer::State;
using Status = Finding::Status;

std::string title_of(const ConfiguredServer& server) {
  return printable(server.name) + (server.project.empty() ? "" : " (" + printable(server.project) + ")");
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/._-+:@,").contains(static_cast<char>(c));
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : printable(word)) quoted += c == '\'' ? std::string("'\"'\"'") : std::string(1, c);
  return quoted + "'";
}

ClientSurvey::ClientSurvey(User user, const std::vector<std::string>& projects) : user_(std::move(user)) {
  for (const ClientConfig& config : user_configs(user_.home)) read(config, "");
  std::set<std::string> directories;
  std::error_code missing;
  for (const std::string& project : projects) directories.insert(std::filesystem::canonical(project, missing));
  for (const Listed& listed : servers_) directories.insert(listed.project);
  for (const std::string& directory : directories) {
    if (!directory.starts_with('/') || directory == user_.home) continue;
    for (const ConfigLocation& location : project_configs())
      read({location.client, std::filesystem::path(directory) / location.path}, directory);
  }
}

void ClientSurvey::read(const ClientConfig& config, const std::string& project) {
  if (access(config.path.c_str(), F_OK) != 0) return;
  try {
    for (ConfiguredServer& server : list_servers(TextFile(config.path).text(), config.path)) {
      std::string serves = server.project.empty() ? project : server.project;
      servers_.push_back({config, std::move(serves), std::move(server)});
    }
  } catch (const Error& error) {
    unreadable_.push_back({"server", Status::fault, error.what()});
  }
}

std::set<std::string> ClientSurvey::unwrapped_files() const {
  std::set<std::string> files;
  for (const Listed& listed : servers_) {
    if (listed.server.state == State::unwrapped) files.insert(listed.config.path);
  }
  return files;
}

const ConfiguredServer* ClientSurvey::first_wrapped() const {
  const auto found = std::ranges::find(servers_, State::wrapped, [](const Listed& each) { return each.server.state; });
  return found == servers_.end() ? nullptr : &found->server;
}

Findings ClientSurvey::check_servers(const std::string& socket, const std::string& default_socket,
                                     const Policy* policy) const {
  Findings findings = unreadable_;
  for (const auto& [config, project, server] : servers_) {
    const auto add = [&](Status status, const std::string& verdict, const std::string& remedy = "") {
      findings.push_back(
          {"server", status, fmt::format("{} in {} {}", title_of(server), printable(config.path), verdict), remedy});
    };
    const std::string file = shell_word(config.path);
    const std::string& its_socket = server.run.socket.empty() ? default_socket : server.run.socket;
    if (server.state == State::unconfinable) {
      add(Status::warning, "is NOT protected: " + server.reason);
    } else if (server.state == State::unwrapped) {
      add(Status::fault, "is not wrapped", fmt::format("Run `papc wrap {}`", file));
    } else if (server.program.starts_with('/') && access(server.program.c_str(), X_OK) != 0) {
      add(Status::fault, "starts " + printable(server.program) + ", which cannot be run",
          fmt::format("Run `papc unwrap {0} && papc wrap {0}`", file));
    } else if (its_socket != socket) {
      add(Status::warning, "is wrapped for another daemon, at " + printable(its_socket),
          "Check that one with `papc doctor --socket " + shell_word(its_socket) + "`");
    } else if (const std::string why = policy ? user_.why_not_acting_as(*policy, server.run.principal) : "";
               !why.empty()) {
      add(Status::fault, "is wrapped, and cannot start: " + why, fmt::format("Then run `papc wrap {}`", file));
    } else {
      add(Status::ok, "is wrapped");
    }
  }
  if (findings.empty()) findings.push_back({"server", Status::note, "no known client's configuration lists a server"});
  return findings;
}

std::string ClientSurvey::conversation_at_launch(const Listed& listed, const std::string& open_conversation) const {
  const std::string& given = listed.server.run.conversation;
  const std::string& directory = given == "." ? listed.server.directory : given;
  if (given.empty()) return "default";
  if (is_name(given)) return given;
  const std::string path = expand_home(directory, user_.home);
  return path.starts_with('/') && !is_outside_projects(path, user_.home) ? conversation_of(path, user_.home)
                                                                         : open_conversation;
}

Findings ClientSurvey::check_conversations() const {
  std::map<std::string_view, std::map<std::string, std::vector<const Listed*>>> by_client;  // then by project
  for (const Listed& listed : servers_) {
    if (listed.server.state == State::wrapped) by_client[listed.config.client][listed.project].push_back(&listed);
  }
  Findings findings;
  for (auto& [client, by_project] : by_client) {
    const std::vector<const Listed*>& everywhere = by_project[""];
    for (const auto& [project, own] : by_project) {
      const std::string open = project.empty() ? "the open project's" : conversation_of(project, user_.home);
      std::map<std::string, const Listed*> examples;  // by conversation
      for (const auto* group : {&everywhere, &own}) {
        for (const Listed* listed : *group) examples.try_emplace(conversation_at_launch(*listed, open), listed);
      }
      if (examples.size() < 2) continue;
      std::vector<std::string> parts;
      parts.reserve(examples.size());
      for (const auto& [conversation, listed] : examples) {
        parts.push_back(
            fmt::format("{} in {} has {}", title_of(listed->server), printable(listed->config.path), conversation));
      }
      findings.push_back(
          {"conversation", Status::fault,
           fmt::format("{} would use servers in different conversations, between which no label passes: {}", client,
                       fmt::join(parts, "; ")),
           "Give them one, as with `papc wrap --conversation default FILE...`"});
      if (project.empty()) break;
    }
  }
  return findings;
}

}  // namespace papc::setup
