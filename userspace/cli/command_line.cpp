#include "cli/command_line.h"

#include "client/start.h"

namespace papc::cli {

CommandLine::CommandLine() {
  app_.set_version_flag("--version", "papc " PAPC_VERSION);
  app_.require_subcommand(1);
  for (const auto add_family : {add_setup_commands, add_policy_commands, add_launch_commands, add_http_commands,
                                add_mediation_commands, add_audit_commands, add_state_commands, add_manual_commands})
    add_family(*this);
}

int CommandLine::run(int argc, char** argv) {
  try {
    // What follows -- is the command's own, byte for byte. The parser would read "[a,b]" as a list.
    char** dashes = std::find(argv, argv + argc, std::string_view("--"));
    const bool launches = argc > 1 && launchers_.contains(argv[1]);
    if (launches && dashes != argv + argc) command_.assign(dashes + 1, argv + argc);
    app_.parse(launches ? static_cast<int>(dashes - argv) : argc, argv);
    if (launches && command_.empty()) throw CLI::RequiredError("a command, after --,");
    return action_();
  } catch (const CLI::ParseError& error) {
    return app_.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    print_error(error);
    return command_.empty() ? 1 : not_launched;
  }
}

CLI::App& CommandLine::group(const std::string& name, const std::string& description) {
  return *app_.add_subcommand(name, description)->require_subcommand(1);
}

CLI::App* CommandLine::add(CLI::App& parent, const std::string& name, const std::string& description,
                           const Action& action) {
  CLI::App* command = parent.add_subcommand(name, description)->callback([this, action] { action_ = action; });
  command->add_option("--socket", common_.socket, "The daemon's socket")->capture_default_str();
  return command;
}

CLI::App* CommandLine::add_query(CLI::App& parent, const std::string& name, const std::string& description,
                                 const Action& action) {
  CLI::App* command = add(parent, name, description, action);
  command->add_flag("--json", common_.json, "Print one JSON object a line");
  return command;
}

CLI::App* CommandLine::name_agent(CLI::App* command) {
  command->add_option("--as", agent_.principal, "The principal to act as, if the user has several");
  command->add_option("--conversation", agent_.conversation, "The conversation to join")->default_str("default");
  return command;
}

CLI::App* CommandLine::take_command(CLI::App* command) {
  launchers_.insert(command->get_name());
  return command->footer("The command follows --, as in: papc " + command->get_name() + " [OPTIONS] -- node server.js");
}

}  // namespace papc::cli
