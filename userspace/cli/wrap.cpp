// `papc wrap` and `papc unwrap`.
#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>
#include <list>

#include "base/error.h"
#include "base/text.h"
#include "cli/requests.h"
#include "cli/setup.h"
#include "client/start.h"
#include "setup/client_check.h"
#include "setup/text_file.h"
#include "setup/trial.h"

namespace papc::cli {
namespace {

using ServerState = setup::ConfiguredServer::State;

struct Rewrite {
  const std::string& path;
  setup::TextFile file;
  std::string text;
  std::vector<setup::ConfiguredServer> servers;
};

void print_server(const Common& common, const Rewrite& rewrite, const setup::ConfiguredServer& server) {
  const char* state = std::array{"wrapped", "unwrapped", "unconfinable"}.at(static_cast<size_t>(server.state));
  const setup::RunOptions& run = server.run;
  if (common.json) {
    const nlohmann::ordered_json object{{"file", rewrite.path},
                                        {"name", server.name},
                                        {"project", server.project},
                                        {"state", state},
                                        {"reason", server.reason},
                                        {"server", run.server},
                                        {"principal", run.principal},
                                        {"conversation", run.conversation},
                                        {"file_changed", rewrite.text != rewrite.file.text()}};
    fmt::print("{}\n", object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  } else if (server.state == ServerState::unconfinable) {
    fmt::print("  {}: NOT protected: {}.\n", title_of(server), server.reason);
  } else if (server.state == ServerState::unwrapped) {
    fmt::print("  {}: not wrapped\n", title_of(server));
  } else {
    const bool is_named = is_name(run.conversation) || run.conversation.empty();
    fmt::print("  {}: wrapped{}, in {}\n", title_of(server), run.server.empty() ? "" : " as " + printable(run.server),
               is_named ? "the conversation " + (run.conversation.empty() ? "default" : run.conversation)
                        : "the conversation of the project that is open");
  }
}

// No file is written until all have been read, and what is reported is read back from the new text.
void rewrite_all(const Common& common, const std::vector<std::string>& paths,
                 const std::function<std::string(const std::string& path, const std::string& text)>& edit) {
  std::list<Rewrite> rewrites;
  for (const std::string& path : paths) {
    std::error_code missing;
    const auto is_same = [&](const Rewrite& other) { return std::filesystem::equivalent(other.path, path, missing); };
    if (std::ranges::any_of(rewrites, is_same)) continue;
    Rewrite& rewrite = rewrites.emplace_back(Rewrite{path, setup::TextFile(path)});
    rewrite.text = edit(path, rewrite.file.text());
    rewrite.servers = setup::list_servers(rewrite.text, path);
    if (rewrite.servers.empty()) {
      throw Error(printable(path) + " lists no MCP servers",
                  R"(They are looked for, in this letter case, under "mcpServers", "servers" and [mcp_servers])");
    }
  }
  for (const Rewrite& rewrite : rewrites) {
    const bool changes = rewrite.text != rewrite.file.text();
    if (changes) rewrite.file.replace(rewrite.text);
    if (!common.json)
      fmt::print("{}: {}\n", printable(rewrite.path), changes ? "changed. Restart its client" : "nothing to change");
    for (const setup::ConfiguredServer& server : rewrite.servers) print_server(common, rewrite, server);
  }
}

// Root may be setting papc up for anyone.
setup::User user_of(const std::string& file) {
  struct stat status{};
  const bool is_anothers = geteuid() == 0 && stat(file.c_str(), &status) == 0 && status.st_uid != 0;
  return setup::user_with_id(is_anothers ? status.st_uid : setup::real_uid());
}

std::optional<Policy> policy_if_readable(const std::string& file) {
  try {
    return load_policy(file);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

int wrap(const Common& common, const Agent& agent, const std::vector<std::string>& files) {
  const std::string& conversation = agent.conversation;
  if (!agent.principal.empty() && !is_name(agent.principal))
    throw Error(printable(agent.principal) + " cannot name a principal", std::string("Use ") + name_rule);
  if (!conversation.empty() && !is_name(conversation) && !setup::names_directory(conversation))
    throw Error(printable(conversation) + " cannot name a conversation", std::string("Use ") + name_rule);

  const setup::User user = user_of(files.front());
  const bool has_own_socket = common.socket != Common().socket;
  std::string no_daemon;
  const nlohmann::json daemon = daemon_status(common, no_daemon);
  const std::optional<Policy> policy = policy_if_readable(daemon.is_object() ? daemon.value("policy", "")
                                                          : has_own_socket   ? ""
                                                                             : service_policy);

  // Servers that could not start are worse than an error now.
  std::set<std::string> accepted;
  const auto require_principal = [&](const std::string& principal) {
    if (!accepted.insert(principal).second) return;
    if (policy && !user.principals(*policy).empty()) {
      if (const std::string why = user.why_not_acting_as(*policy, principal); !why.empty()) throw Error(why);
    } else if (!policy && daemon.is_object()) {
      const setup::Outcome trial =
          setup::run_confined({.principal = principal, .socket = common.socket}, user.caller.account, "");
      if (setup::needs_principal(trial)) throw Error(trial.complaint());
    }
  };
  setup::WrapOptions options{
      .program = front_of(read_link(AT_FDCWD, setup::this_program)),
      .run = {.principal = agent.principal,
              .conversation = conversation,
              .socket = has_own_socket ? std::filesystem::absolute(common.socket).lexically_normal() : ""},
      .policy = policy ? &*policy : nullptr};
  std::vector<std::string> projects;
  rewrite_all(common, files, [&](const std::string& path, const std::string& text) {
    options.conversation_for = [&](const std::string& project) {
      return setup::conversation_for(path, project, user.home);
    };
    std::string wrapped = setup::wrap(text, path, options);
    for (const setup::ConfiguredServer& server : setup::list_servers(wrapped, path)) {
      if (server.state == ServerState::wrapped && server.run.socket == options.run.socket)
        require_principal(server.run.principal);
    }
    projects.push_back(setup::project_root(setup::directory_served_by(path), user.home));
    return wrapped;
  });

  const auto warn = [](const std::string& text) { fmt::print(stderr, "warning: {}\n", text); };
  static_cast<void>(fflush(stdout));
  if (!daemon.is_object()) warn("wrapped servers start only while the daemon runs: " + no_daemon);
  if (daemon.is_object() && !daemon.value("enforcing", true)) warn("the daemon only observes, and is NOT enforcing");
  if (policy && user.principals(*policy).empty()) warn(user.why_not_acting_as(*policy, ""));
  for (const setup::Finding& split : setup::ClientSurvey(user, projects).check_conversations())
    warn(split.detail + ". " + split.remedy);
  return 0;
}

int unwrap(const Common& common, const std::vector<std::string>& files) {
  rewrite_all(common, files,
              [](const std::string& path, const std::string& text) { return setup::unwrap(text, path); });
  return 0;
}

}  // namespace papc::cli
