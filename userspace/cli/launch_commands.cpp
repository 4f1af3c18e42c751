// The options of `run` and `exec`.
#include "cli/server_options.h"

namespace papc::cli {

void add_launch_commands(CommandLine& line) {
  auto& server = line.keep<ServerOptions>();
  const auto add = [&](const std::string& name, const std::string& description) {
    return line.take_command(line.name_agent(line.add(line.root(), name, description, [&] {
      return launch(line.common(), line.agent(), as_stdio_server(server, line.command()));
    })));
  };
  name_server(add("run", "Run an MCP server in a compartment, for a stdio client"), server);
  add("exec", "Run any program in a compartment");
}

}  // namespace papc::cli
