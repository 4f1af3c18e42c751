// The parser that each family of commands adds itself to.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace papc::cli {

class CommandLine {
 public:
  // Returns the exit status, or throws.
  using Action = std::function<int()>;

  CommandLine();
  int run(int argc, char** argv);

  CLI::App& root() { return app_; }
  const Common& common() const { return common_; }
  // These are filled in for the commands given to name_agent() and take_command().
  const Agent& agent() const { return agent_; }
  Agent& agent() { return agent_; }
  const std::vector<std::string>& command() const { return command_; }

  // Room for a command's options, which lasts as long as the parser.
  template <typename Options>
  Options& keep(Options initial = {}) {
    return *static_cast<Options*>(kept_.emplace_back(std::make_shared<Options>(std::move(initial))).get());
  }

  CLI::App& group(const std::string& name, const std::string& description);
  CLI::App* add(CLI::App& parent, const std::string& name, const std::string& description, const Action& action);
  // As add(), with --json.
  CLI::App* add_query(CLI::App& parent, const std::string& name, const std::string& description, const Action& action);
  CLI::App* name_agent(CLI::App* command);
  // What follows -- is a program and its arguments.
  CLI::App* take_command(CLI::App* command);

 private:
  CLI::App app_{"papc keeps one owner's data from reaching a file, peer or agent that the owner has not cleared",
                "papc"};
  Action action_;
  Common common_;
  Agent agent_;
  std::vector<std::string> command_;
  std::set<std::string, std::less<>> launchers_;
  std::vector<std::shared_ptr<void>> kept_;
};

void add_launch_commands(CommandLine& line);
void add_http_commands(CommandLine& line);
void add_setup_commands(CommandLine& line);
void add_policy_commands(CommandLine& line);
void add_mediation_commands(CommandLine& line);
void add_audit_commands(CommandLine& line);
void add_state_commands(CommandLine& line);
void add_manual_commands(CommandLine& line);

}  // namespace papc::cli
