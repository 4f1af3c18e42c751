#include "setup/proposal.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "mcp/json_text.h"
#include "policy/address.h"
#include "policy/path.h"
#include "setup/clients.h"
#include "setup/secrets.h"
#include "setup/server_command.h"
#include "setup/text_file.h"

namespace papc::setup {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view outline = R"(// Proposed by `papc init`. Check it with `papc policy check` after each change.
{{
  "version": 1,

  // An approver lends an owner's data to one conversation with `papc grant`.
  "owners": {{
    "secrets": {{ "abstraction": "The project's secrets are withheld.", "approvers": [{user}] }},
    "credentials": {{ "abstraction": "The user's credentials are withheld.", "approvers": [{user}] }}
  }},

  "principals": {{
    "{principal}": {{ "users": [{user}], "clearance": [] }}
  }},

  // The innermost place wins. What is in no place can be read, and not written.
  "places": [{places}
  ],

  // Other hosts can be reached until a secret has been read. A service on this one must be listed, since it could act
  // for a server: {{ "address": "localhost:3000" }}.
  "peers": [{peers}],

  // `papc wrap` gives the official servers these names.
  "servers": {{
    {servers}
  }}
}}
)";

// The places of a policy, in commented groups.
class PlaceList {
 public:
  explicit PlaceList(const User& user) : home_(user.caller.home) {}

  void start_group(std::string_view comment) { comment_ = comment; }

  // False if the path is listed already.
  bool add(const std::string& path, std::string_view keys) {
    if (!listed_.insert(path).second) return false;
    if (!text_.empty()) text_ += comment_.empty() ? "," : ",\n";
    if (!comment_.empty()) text_ += fmt::format("\n    // {}", std::exchange(comment_, {}));
    text_ += fmt::format("\n    {{ \"path\": {}{}{} }}", spelled(path), keys.empty() ? "" : ", ", keys);
    return true;
  }

  // Returns how many of them exist.
  size_t add(const Secrets& secrets, std::string_view owner) {
    size_t found = 0;
    const auto add_all = [&](const std::set<std::string>& paths, std::string_view more) {
      for (const std::string& path : paths) {
        if (add(path, fmt::format(R"("label": ["{}"]{})", owner, more)) && access(path.c_str(), F_OK) == 0) ++found;
      }
    };
    add_all(secrets.files, "");
    add_all(secrets.directories, R"(, "names": "public")");
    for (const std::string& path : secrets.harmless) add(path, "");
    return found;
  }

  const std::string& text() const { return text_; }

 private:
  std::string spelled(const std::string& path) const {
    const std::string written = !home_.empty() && is_within(path, home_) ? rebase(path, home_, "~") : path;
    try {
      if (!is_utf8(written)) throw Error("it is not UTF-8");
      policy::parse_path(written, "/");
    } catch (const Error&) {
      throw Error("a policy cannot name " + printable(path),
                  "Rename it, so that its path is UTF-8 with no *, ? or $NAME, and is outside /proc, /sys and /dev");
    }
    return mcp::quote(written);
  }

  std::string home_;
  std::string_view comment_;
  std::set<std::string> listed_;
  std::string text_;
};

std::string project_directory(const std::string& given, const User& user) {
  std::error_code error;
  std::string project = fs::canonical(given, error);
  if (!error && !fs::is_directory(project, error)) error = make_error_code(std::errc::not_a_directory);
  if (error) fail("use " + printable(given) + " as a project", error.value());
  if (project == "/" || (!user.home.empty() && is_within(user.home, project))) {
    throw Error(printable(project) + " holds the home directory, where a server could rewrite what runs at login",
                "Run this in a project, or name each one: papc init DIRECTORY...");
  }
  return project;
}

// The repository in which a commit is made. A linked worktree's is elsewhere, and must name the worktree in return.
std::string repository_of(const std::string& project) {
  const auto first_line = [](const std::string& path) {
    const std::string head = head_of(path);
    return head.substr(0, head.find_first_of("\r\n"));
  };
  std::string own = project + "/.git";
  const std::string link = first_line(own);
  if (!link.starts_with("gitdir: ")) return own;
  std::error_code missing;
  const fs::path linked = fs::canonical(fs::path(project) / link.substr(8), missing);
  const bool is_linked = linked.parent_path().filename() == "worktrees" &&
                         fs::equivalent(linked / first_line(linked / "gitdir"), own, missing);
  return is_linked ? linked.parent_path().parent_path().native() : own;
}

}  // namespace

Proposal propose_policy(const User& user, const std::vector<std::string>& projects,
                        const std::vector<std::string>& peers) {
  Proposal proposal;
  PlaceList places(user);
  const auto take_notes = [&](const Secrets& secrets) {
    proposal.notes.insert(proposal.notes.end(), secrets.notes.begin(), secrets.notes.end());
  };
  // These come first, so that a project that is also such a directory keeps the label.
  if (user.home.empty()) {
    proposal.notes.push_back(printable(user.id()) + " has no home directory, so no credentials are labelled");
  } else {
    Secrets secrets = find_home_secrets(user.home);
    // Outside `~`, each labelled path that is missing would draw a warning.
    if (user.home != user.caller.home) {
      for (auto* paths : {&secrets.files, &secrets.directories})
        std::erase_if(*paths, [](const std::string& path) { return access(path.c_str(), F_OK) != 0; });
    }
    places.start_group("Credentials. With public names, a search passes through a folder and opens nothing in it.");
    proposal.home_secrets = places.add(secrets, "credentials");
    take_notes(secrets);
  }

  for (const std::string& given : projects) {
    const std::string project = project_directory(given, user);
    const std::string repository = repository_of(project);
    places.start_group("A project.");
    places.add(project, R"("writable": true)");
    if (!is_within(repository, project)) places.add(repository, R"("writable": true)");

    const Secrets secrets = find_project_secrets(project);
    places.start_group("Its secrets.");
    proposal.project_secrets += places.add(secrets, "secrets");
    take_notes(secrets);

    places.start_group("Read-only, since clients and git run what these name, outside any compartment.");
    for (const ConfigLocation& config : project_configs()) places.add(fs::path(project) / config.path, "");
    for (const char* hooks : {"/.claude/settings.json", "/.claude/settings.local.json"})
      places.add(project + hooks, "");
    if (access((repository + "/hooks").c_str(), F_OK) == 0) places.add(repository + "/hooks", "");
  }

  std::string addresses;
  for (const std::string& peer : peers) {
    policy::parse_address(peer, "/");
    addresses += fmt::format("{}\n    {{ \"address\": {} }}", addresses.empty() ? "" : ",", mcp::quote(peer));
  }
  std::vector<std::string> servers;
  for (const KnownServer& server : known_servers())
    servers.push_back(fmt::format(R"("{0}": {{ "profile": "{0}" }})", server.profile));
  // An approver's name is a principal's if there is one of that name.
  const std::string_view principal = user.id() == "coder" ? "coding" : "coder";
  proposal.text = fmt::format(outline, fmt::arg("user", user.caller.name.empty() ? user.id() : mcp::quote(user.id())),
                              fmt::arg("principal", principal), fmt::arg("places", places.text()),
                              fmt::arg("peers", addresses.empty() ? "" : addresses + "\n  "),
                              fmt::arg("servers", fmt::join(servers, ",\n    ")));
  proposal.policy = parse_policy(proposal.text, "the proposed policy");
  return proposal;
}

}  // namespace papc::setup
