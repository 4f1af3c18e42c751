// Which of a user's MCP servers papc holds.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "setup/clients.h"
#include "setup/editor.h"
#include "setup/finding.h"
#include "setup/user.h"

namespace papc::setup {

class ClientSurvey {
 public:
  // Reads the user's own configurations, and those of `projects` and of each project that they list servers for.
  ClientSurvey(User user, const std::vector<std::string>& projects);

  // One for each server. `policy`, if known, is that of the daemon at `socket`.
  Findings check_servers(const std::string& socket, const std::string& default_socket, const Policy* policy) const;
  // One for each client that would have servers in different conversations at once.
  Findings check_conversations() const;
  std::set<std::string> unwrapped_files() const;
  // Null if none is wrapped.
  const ConfiguredServer* first_wrapped() const;

 private:
  struct Listed {
    ClientConfig config;
    std::string project;  // empty if it serves them all
    ConfiguredServer server;
  };

  void read(const ClientConfig& config, const std::string& project);
  std::string conversation_at_launch(const Listed& listed, const std::string& open_conversation) const;

  User user_;
  std::vector<Listed> servers_;
  Findings unreadable_;
};

// "name", or "name (project)".
std::string title_of(const ConfiguredServer& server);
// `word` as a shell takes it, and fit to print.
std::string shell_word(const std::string& word);

}  // namespace papc::setup
