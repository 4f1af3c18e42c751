#include "cli/serve.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/launch_spec.h"
#include "base/text.h"
#include "cli/requests.h"
#include "http/server/endpoint.h"
#include "policy/duration.h"

namespace papc::cli {
namespace {

std::string default_token_file(const std::string& server) {
  for (const auto& [variable, folder] : {std::pair{"XDG_CONFIG_HOME", ""}, {"HOME", "/.config"}}) {
    if (const char* base = getenv(variable); base != nullptr && *base == '/')
      return fmt::format("{}{}/papc/{}.token", base, folder, server);
  }
  throw Error("HOME is not set, so there is no place for a token", "Name a file with --token-file");
}

http::Launcher launcher_of(const Common& common, const Agent& agent, const LaunchOptions& server) {
  std::error_code removed;
  LaunchSpec spec{std::filesystem::current_path(removed), umask(0), server.command};
  umask(spec.umask);
  for (char** variable = environ; *variable != nullptr; ++variable) spec.environment.emplace_back(*variable);
  return [=](const http::Bearer& bearer, const std::array<int, 3>& streams) {
    const auto client = std::make_shared<Client>(common.socket);
    const Fd sealed = spec.seal();
    std::vector<int> fds{sealed.get()};
    // The streams that the daemon relays are also the ones that it judges, since none stands in for a file.
    for (int copy = 0; copy < 2; ++copy) fds.insert(fds.end(), streams.begin(), streams.end());
    client->request({{"command", "run"},
                     {"server", server.server},
                     {"principal", bearer.principal.empty() ? agent.principal : bearer.principal},
                     {"conversation", bearer.conversation.empty() ? agent.conversation : bearer.conversation},
                     {"tmp", spec.tmp_names()}},
                    fds);
    return http::Run{client->fd(), [client] { return client->receive([](const nlohmann::json&) {}); }};
  };
}

}  // namespace

LaunchOptions as_stdio_server(const ServerOptions& server, const std::vector<std::string>& command) {
  if (server.url.empty()) return {server.name, command};
  std::vector<std::string> bridged{std::filesystem::read_symlink("/proc/self/exe"), bridge_command, server.url, "--"};
  bridged.insert(bridged.end(), command.begin(), command.end());
  return {server.name, bridged};
}

int serve(const Common& common, const Agent& agent, const LaunchOptions& server, const ServeOptions& options) {
  for (const std::string& name : {server.server, agent.principal, agent.conversation}) {
    if (!name.empty() && !is_name(name))
      throw Error("\"" + printable(name) + "\" is not a name", std::string("Use ") + name_rule);
  }
  const auto address = http::Address::parse(options.listen);
  const auto idle_timeout = parse_duration(options.idle);
  answers(common, {{"command", "status"}});

  const std::string file = options.token_file.empty() ? default_token_file(server.server) : options.token_file;
  const bool is_new = http::Tokens::create(file);
  http::serve({address, http::RequestAuthenticator(http::Tokens::load(file), options.hosts, options.origins),
               launcher_of(common, agent, server), options.max_session_count, idle_timeout},
              [&](const http::Address& bound) {
                fmt::print(stderr, "papc: clients send `Authorization: Bearer TOKEN`, with {} in {}\n",
                           is_new ? "the new token" : "a token", printable(file));
                if (!bound.is_loopback())
                  fmt::print(stderr, "papc: tokens and results cross the network in the clear. Put TLS in front\n");
                const std::string url = fmt::format("http://{}{}", bound.text(), http::endpoint_path);
                write_all(STDOUT_FILENO,
                          (common.json ? nlohmann::json{{"url", url}, {"token_file", file}}.dump() : url) + "\n");
              });
  return 0;
}

}  // namespace papc::cli
