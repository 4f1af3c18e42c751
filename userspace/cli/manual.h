// The man page and the shell completions, which the build prints from the parser's own definitions.
#pragma once

#include <string>
#include <vector>

namespace papc::cli {

struct Parameter {
  std::vector<std::string> flags;  // such as "-f" and "--follow"
  std::string position;            // its name, if it can be given with no flag
  std::string value;               // the kind that it takes, or "" for none
  std::vector<std::string> choices;
  std::string description;
  std::string initial;
  bool required = false;
  bool repeats = false;
};

struct Usage {
  std::string path;  // such as "papc audit log"
  std::string description;
  std::string footer;
  bool takes_command = false;
  std::vector<Parameter> parameters;
  std::vector<std::pair<std::string, std::string>> subcommands;  // names and descriptions
};

// Every command, each before those below it.
using Manual = std::vector<Usage>;

std::string man_page(const Manual& manual);
std::string bash_completion(const Manual& manual);
std::string zsh_completion(const Manual& manual);
std::string fish_completion(const Manual& manual);

}  // namespace papc::cli
