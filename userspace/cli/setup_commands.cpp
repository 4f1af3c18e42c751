// The options of `init`, `wrap`, `unwrap` and `doctor`.
#include "cli/command_line.h"
#include "cli/setup.h"
#include "setup/clients.h"
#include "setup/user.h"

namespace papc::cli {
namespace {

// Lets each command's --conversation be a directory, for its project's. That is how a server that a client lists for
// all projects learns its conversation as it starts. wrap passes a directory on as it is.
void resolve_directories(CLI::App& command, Agent& agent) {
  if (CLI::Option* option = command.get_option_no_throw("--conversation"); option && command.get_name() != "wrap") {
    option->transform([&agent](const std::string& given) {
      if (!setup::names_directory(given)) return given;
      const std::string home = setup::user_with_id(setup::real_uid()).home;
      agent.has_no_project = setup::is_outside_projects(given, home);
      return setup::conversation_of(given, home);
    });
  }
  for (CLI::App* each : command.get_subcommands({})) resolve_directories(*each, agent);
}

}  // namespace

void add_setup_commands(CommandLine& line) {
  CLI::App& root = line.root();
  root.preparse_callback([&root, &line](size_t) { resolve_directories(root, line.agent()); });

  auto& proposal = line.keep<InitOptions>();
  CLI::App* propose =
      line.add(root, "init", "Propose a policy for your projects and home directory", [&] { return init(proposal); });
  propose->add_option("DIRECTORY", proposal.projects, "The projects. The default is the one around this directory");
  CLI::Option* output = propose->add_option("-o,--output", proposal.output, "Write it to this file, not to stdout");
  propose->add_flag("--force", proposal.force, "Replace the file if it exists")->needs(output);
  propose->add_option("--peer", proposal.peers, "A service on this host that servers may reach, such as localhost:3000")
      ->allow_extra_args(false);
  propose->add_option("--user", proposal.user, "Whom it is for, if not the caller (or under sudo, who ran that)");

  auto& files = line.keep<std::vector<std::string>>();
  CLI::App* wrapper = line.name_agent(line.add_query(root, "wrap", "Put a client's MCP servers under papc",
                                                     [&] { return wrap(line.common(), line.agent(), files); }));
  wrapper->get_option("--conversation")->default_str("the project's");
  CLI::App* unwrapper = line.add_query(root, "unwrap", "Undo wrap", [&] { return unwrap(line.common(), files); });
  for (CLI::App* command : {wrapper, unwrapper})
    command->add_option("FILE", files, "A client's configuration, such as .mcp.json")->required();

  auto& visit = line.keep<DoctorOptions>();
  CLI::App* examine = line.add_query(root, "doctor", "Check the kernel, the daemon, the clients and git",
                                     [&] { return doctor(line.common(), visit); });
  examine->add_option("DIRECTORY", visit.projects, "Projects to check, besides the policy's and the one around this")
      ->check(CLI::ExistingDirectory);
  examine->add_option("--policy", visit.policy, "The policy to check, if not the running daemon's");
  examine->add_option("--as", visit.principal, "The principal to try the daemon as");
  examine->add_option("--user", visit.user,
                      "Whose clients to check, if not the caller's (or under sudo, who ran that)");
}

}  // namespace papc::cli
