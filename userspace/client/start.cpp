#include "client/start.h"

#include <fcntl.h>

#include <algorithm>
#include <map>

#include "base/fd.h"
#include "base/text.h"
#include "client/launch.h"

namespace papc::cli {
namespace {

constexpr std::string_view whole_below_prefix = "/libexec/papc/papc";

struct PlainLaunch {
  Common common;
  Agent agent;
  LaunchOptions options;
};

// Each option comes at most once, with a name or a socket's path as the next word.
std::optional<PlainLaunch> read_plain_launch(std::span<char* const> words) {
  const std::string_view verb = words.size() > 1 ? words[1] : "";
  if (verb != "run" && verb != "exec") return {};
  PlainLaunch plain;
  std::map<std::string_view, std::string*> unset{{"--socket", &plain.common.socket},
                                                 {"--as", &plain.agent.principal},
                                                 {"--conversation", &plain.agent.conversation}};
  if (verb == "run") unset["--server"] = &plain.options.server;
  for (words = words.subspan(2); words.size() > 1; words = words.subspan(2)) {
    const std::string_view option = words[0];
    const std::string_view value = words[1];
    if (option == "--" && !unset.contains("--server")) {
      plain.options.command.assign(words.begin() + 1, words.end());
      return plain;
    }
    const auto known = unset.extract(option);
    if (!known || !(is_name(value) || (option == "--socket" && value.starts_with('/')))) break;
    *known.mapped() = value;
  }
  return {};
}

}  // namespace

std::optional<int> start(std::span<char* const> arguments) try {
  // A closed standard stream would be taken by the next descriptor opened.
  for (int stream = 0; stream < 3; ++stream) {
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) != stream) return 1;
  }
  const auto plain = read_plain_launch(arguments);
  return plain ? std::optional(launch(plain->common, plain->agent, plain->options)) : std::nullopt;
} catch (const std::exception& error) {
  print_error(error);
  return not_launched;
}

void print_error(const std::exception& error) {
  const std::string text = error.what();
  write_all(STDERR_FILENO, (text.starts_with("papc ") ? "" : "papc: ") + text + "\n");
}

std::string whole_program_of(const std::string& front) {
  return rebase(whole_below_prefix, "/", parent_of(parent_of(front)));
}

std::string front_of(const std::string& whole_program) {
  if (!whole_program.ends_with(whole_below_prefix)) return whole_program;
  return whole_program.substr(0, whole_program.size() - whole_below_prefix.size()) + "/bin/papc";
}

}  // namespace papc::cli
