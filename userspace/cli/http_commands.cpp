// The options of `serve`, and of the bridge behind --http.
#include "base/error.h"
#include "cli/server_options.h"
#include "http/client/bridge.h"

namespace papc::cli {

CLI::App* name_server(CLI::App* command, ServerOptions& server) {
  command->add_option("--server", server.name, "The server's name in the policy and the audit")
      ->required()
      ->check([](const std::string& name) { return name.empty() ? "the name is empty" : ""; });
  command
      ->add_option("--http", server.url,
                   "The command is an HTTP server at this URL, such as http://localhost:{port}/mcp. It is given a free "
                   "port in $PORT, and in place of {port} in its arguments")
      ->type_name("URL")
      ->check([](const std::string& url) -> std::string {
        try {
          return http::LocalUrl::parse(url), "";
        } catch (const Error& error) {
          return error.what();
        }
      });
  return command;
}

void add_http_commands(CommandLine& line) {
  auto& server = line.keep<ServerOptions>();
  auto& options = line.keep<ServeOptions>();
  CLI::App* command = line.add_query(line.root(), "serve", "Run an MCP server in compartments, for HTTP clients", [&] {
    return serve(line.common(), line.agent(), as_stdio_server(server, line.command()), options);
  });
  name_server(line.take_command(line.name_agent(command)), server);
  command->add_option("--listen", options.listen, "Where to listen. Port 0 takes a free one")
      ->type_name("ADDRESS:PORT")
      ->capture_default_str();
  command
      ->add_option("--token-file", options.token_file,
                   "Lines of TOKEN [PRINCIPAL [CONVERSATION]]. If it is missing, it is made, with one token")
      ->type_name("FILE")
      ->default_str("~/.config/papc/SERVER.token");
  command->add_option("--allow-host", options.hosts, "A name by which clients may reach it, besides localhost")
      ->type_name("HOST");
  command->add_option("--allow-origin", options.origins, "An origin whose web pages may call it")->type_name("ORIGIN");
  command->add_option("--max-sessions", options.max_session_count, "How many sessions each token may have")
      ->check(CLI::Range(1, 1024))
      ->capture_default_str();
  command->add_option("--idle", options.idle, "How long a session lasts with no client waiting on it")
      ->type_name("DURATION")
      ->capture_default_str();

  line.take_command(line.add(line.root(), bridge_command, "Speak HTTP to a server, inside its compartment",
                             [&] { return http::bridge(http::LocalUrl::parse(server.url), line.command()); }))
      ->group("")
      ->add_option("url", server.url)
      ->required();
}

}  // namespace papc::cli
