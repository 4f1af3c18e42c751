// Each script finds the command that has been typed so far, and offers what may follow it. A value with no list of
// choices is completed as a file, and what follows -- as a command line of its own.
#include <fmt/format.h>

#include "cli/manual.h"

namespace papc::cli {
namespace {

constexpr std::string_view bash_script = R"sh(# bash completion for papc
_papc() {{
  local command=papc i words current=$2 previous=$3
  for ((i = 1; i < COMP_CWORD; i++)); do
    if [[ ${{COMP_WORDS[i]}} == -- ]]; then
      if declare -F _command_offset >/dev/null; then _command_offset $((i + 1)); fi
      return
    fi
    case "$command ${{COMP_WORDS[i]}}" in
      {paths}) command+=" ${{COMP_WORDS[i]}}" ;;
    esac
  done
  [[ $previous != = ]] || previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  case "$command:$previous:$current" in
{cases}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _papc papc
)sh";

constexpr std::string_view fish_functions = R"sh(# fish completion for papc
function __papc_at
    set -l command papc
    for word in (commandline -opc)[2..]
        if test "$word" = --
            set command --
        else if contains -- "$command $word" {paths}
            set command "$command $word"
        end
    end
    test "$command" = $argv[1]
end
function __papc_wrapped
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words)]
    set -l current (commandline -ct)
    complete -C (string join ' ' -- (string escape -- $words) "$current")
end
complete -c papc -n '__papc_at --' -f -a '(__papc_wrapped)'
)sh";

// `escapes` is put before each of `special`.
std::string with_escapes(std::string_view text, std::string_view special, std::string_view escapes = "\\") {
  std::string escaped;
  for (const char c : text) escaped.append(!special.contains(c) ? "" : escapes) += c;
  return escaped;
}

std::string sh_word(std::string_view text) { return "'" + with_escapes(text, "'", R"('\')") + "'"; }
std::string fish_word(std::string_view text) { return "'" + with_escapes(text, "'\\") + "'"; }

std::string paths_of(const Manual& manual, std::string_view separator) {
  std::vector<std::string> paths;
  for (const Usage& usage : manual) paths.push_back(sh_word(usage.path));
  return fmt::to_string(fmt::join(paths, separator));
}

std::string zsh_function(std::string_view path) {
  std::string name = "_";
  for (const char c : path) name += c == ' ' ? '_' : c;
  return name;
}

std::vector<std::string> zsh_specifications(const Usage& usage) {
  std::vector<std::string> specifications;
  for (const Parameter& parameter : usage.parameters) {
    const std::string action =
        parameter.choices.empty() ? "_files" : fmt::format("({})", fmt::join(parameter.choices, " "));
    const char* repeat = parameter.repeats ? "*" : "";
    const bool is_switch = parameter.value.empty();
    for (const std::string& flag : parameter.flags) {
      specifications.push_back(fmt::format("{}{}{}[{}]{}", repeat, flag, is_switch ? "" : "=",
                                           with_escapes(parameter.description, "[]:\\"),
                                           is_switch ? "" : ":value:" + action));
    }
    if (!parameter.position.empty())
      specifications.push_back(fmt::format("{}:{}:{}", repeat, parameter.position, action));
  }
  if (!usage.subcommands.empty())
    specifications.insert(specifications.end(), {":command:->name", "*::argument:->rest"});
  return specifications;
}

}  // namespace

std::string bash_completion(const Manual& manual) {
  std::string cases;
  const auto offer = [&](const std::string& pattern, const std::vector<std::string>& words) {
    cases += fmt::format("    {}) words='{}' ;;\n", pattern, fmt::join(words, " "));
  };
  for (const Usage& usage : manual) {
    std::vector<std::string> flags;
    for (const Parameter& parameter : usage.parameters) {
      for (const std::string& flag : parameter.flags) {
        flags.push_back(flag);
        if (!parameter.value.empty()) offer(sh_word(usage.path + ":" + flag + ":") + "*", parameter.choices);
      }
    }
    offer(sh_word(usage.path + ":") + "*:-*", flags);
    std::vector<std::string> names;
    names.reserve(usage.subcommands.size());
    for (const auto& [name, description] : usage.subcommands) names.push_back(name);
    if (!names.empty()) offer(sh_word(usage.path + ":") + "*", names);
  }
  return fmt::format(bash_script, fmt::arg("paths", paths_of(manual, " | ")), fmt::arg("cases", cases));
}

std::string zsh_completion(const Manual& manual) {
  std::string script = "#compdef papc\n";
  for (const Usage& usage : manual) {
    const std::string function = zsh_function(usage.path);
    script += "\n" + function + "() {\n  local context state state_descr line\n  local -A opt_args\n";
    if (usage.takes_command) script += "  if compset -N --; then\n    _normal\n    return\n  fi\n";
    script += "  _arguments";
    for (const std::string& specification : zsh_specifications(usage)) script += " \\\n    " + sh_word(specification);
    if (!usage.subcommands.empty()) {
      script += " && return\n  local -a names=(\n";
      for (const auto& [name, description] : usage.subcommands)
        script += "    " + sh_word(name + ":" + description) + "\n";
      script += fmt::format(
          "  )\n  case $state in\n    name) _describe command names ;;\n"
          "    rest) (($+functions[{0}_$words[1]])) && {0}_$words[1] ;;\n  esac",
          function);
    }
    script += "\n}\n";
  }
  return script + "\n_papc \"$@\"\n";
}

std::string fish_completion(const Manual& manual) {
  std::string script = fmt::format(fish_functions, fmt::arg("paths", paths_of(manual, " ")));
  for (const Usage& usage : manual) {
    const auto offer = [&](const std::string& what, const std::string& description) {
      script +=
          fmt::format("complete -c papc -n \"__papc_at '{}'\" {} -d {}\n", usage.path, what, fish_word(description));
    };
    for (const auto& [name, description] : usage.subcommands) offer("-f -a " + name, description);
    for (const Parameter& parameter : usage.parameters) {
      const std::string value = parameter.value.empty() ? ""
                                : parameter.choices.empty()
                                    ? " -r"
                                    : fmt::format(" -x -a '{}'", fmt::join(parameter.choices, " "));
      for (const std::string& flag : parameter.flags)
        offer((flag.starts_with("--") ? "-l " + flag.substr(2) : "-s " + flag.substr(1)) + value,
              parameter.description);
    }
  }
  return script;
}

}  // namespace papc::cli
