#include "setup/server_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace papc::setup {
namespace {

struct Escape {
  std::string_view programs;
  std::string_view reason;
};

constexpr auto escapes = std::to_array<Escape>({
    {"docker docker-compose podman podman-compose nerdctl finch lxc incus distrobox distrobox-enter toolbox "
     "devcontainer apptainer singularity",
     "runs the server in a container, outside any compartment. Install the server on this host, and start it directly"},
    {"ssh autossh mosh tsh kubectl oc vagrant limactl multipass",
     "runs the server on another machine, whose files papc cannot see. Run papc there, or the server here"},
    {"sudo doas su pkexec run0 runuser",
     "changes user, and a server in a compartment runs only as its caller. Start the server directly"},
    {"systemd-run machinectl flatpak-spawn host-spawn",
     "has a service start the server, outside any compartment. Start the server directly"},
    {"flatpak snap bwrap firejail nsjail unshare nsenter chroot",
     "needs namespaces of its own, which a compartment does not allow. Install the server on this host, and start it "
     "directly"},
});

// These run the command that follows their own options.
constexpr std::string_view prefixes =
    "env exec command nohup nice ionice setsid stdbuf timeout time sh bash dash zsh fish";
constexpr std::string_view shells = "sh bash dash zsh fish";

constexpr auto official_servers = std::to_array<KnownServer>({{"filesystem", "server-filesystem"},
                                                              {"memory", "server-memory"},
                                                              {"git", "server-git"},
                                                              {"fetch", "server-fetch"}});

bool is_among(std::string_view word, std::string_view words) {
  const auto each = split(words, ' ');
  return std::ranges::contains(each, word);
}

// Follows a command line to the programs that it starts, through prefixes such as env and the script of `sh -c`.
class Launchers {
 public:
  void read(std::span<const std::string> command) {
    for (const std::string& word : command) {
      if (!in_script_ && !expects_program_) return;
      if (in_script_ && word.find_first_of(" \t\n;&|(") != std::string::npos) return read_script(word);
      take(word);
    }
  }
  const std::string& reason() const { return reason_; }

 private:
  void read_script(std::string_view script) {
    for (size_t at = 0, end = 0; at < script.size(); at = end + 1) {
      end = std::min(script.find_first_of(" \t\"'\n;&|(", at), script.size());
      if (end > at) take(script.substr(at, end - at));
      if (script.substr(end, 1).find_first_of("\n;&|(") == 0) expects_program_ = true;
    }
  }

  void take(std::string_view word) {
    if (!expects_program_ || !reason_.empty() || word.empty()) return;
    if (std::exchange(skips_value_, word == "-u" || word == "-C" || word == "-o")) return;
    if (word.starts_with('-') || std::isdigit(static_cast<unsigned char>(word.front())) != 0 ||
        word.find('=') < word.find('/')) {
      return;
    }
    // Claude Code's ${NAME:-default}.
    if (word.ends_with('}') && word.contains(":-")) word = word.substr(0, word.size() - 1).substr(word.find(":-") + 2);
    const std::string_view program = word.starts_with("/snap/bin/") ? "snap" : base_name(word);
    for (const Escape& escape : escapes) {
      if (is_among(program, escape.programs)) reason_ = fmt::format("{} {}", program, escape.reason);
    }
    in_script_ |= is_among(program, shells);
    expects_program_ = is_among(program, prefixes);
  }

  std::string reason_;
  bool expects_program_ = true;
  bool in_script_ = false;
  bool skips_value_ = false;
};

// Some clients split such a command themselves, and none splits an argument. A path may hold a space too.
bool holds_arguments(std::string_view program) {
  if (program.starts_with('$')) program.remove_prefix(program.find('}') + 1);
  return program.find(' ') < program.find('/') || program.contains(" -") || program.contains(" /");
}

bool names_package(std::string word, std::string_view package) {
  std::ranges::replace(word, '_', '-');
  const auto continues_name = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-'; };
  for (const std::string_view maker : {"@modelcontextprotocol/", "mcp-"}) {
    const std::string name = std::string(maker).append(package);
    const size_t at = word.rfind(name);
    if (at != std::string::npos && (at == 0 || !continues_name(word[at - 1])) &&
        !continues_name(word[at + name.size()]))
      return true;
  }
  return false;
}

}  // namespace

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::span<const KnownServer> known_servers() { return official_servers; }

std::string why_unconfinable(std::span<const std::string> command) {
  if (holds_arguments(command.front()))
    return R"(its "command" holds arguments or stray spaces. Leave only the program there, and put the rest in "args")";
  Launchers launchers;
  launchers.read(command);
  return launchers.reason();
}

std::string_view profile_of(std::span<const std::string> command) {
  for (const std::string& word : command) {
    for (const KnownServer& server : official_servers) {
      if (names_package(word, server.package)) return server.profile;
    }
  }
  return {};
}

}  // namespace papc::setup
