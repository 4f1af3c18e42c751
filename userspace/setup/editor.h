// Puts `papc run` before the servers of a client's configuration, and takes it away. These are pure functions on text.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.h"

namespace papc::setup {

// The options of `papc run`. One that is not given is empty.
struct RunOptions {
  std::string server;
  std::string principal;
  std::string conversation;
  std::string socket;
};

struct ConfiguredServer {
  enum class State { wrapped, unwrapped, unconfinable };

  std::string name;
  std::string project;  // in ~/.claude.json, the directory that it is listed under
  State state = State::unwrapped;
  std::string reason;     // why it is unconfinable, and what to do
  std::string directory;  // its "cwd"
  std::string program;    // the papc that starts it
  RunOptions run;
};

struct WrapOptions {
  std::string program = "papc";
  // What is given here is also set on servers that are wrapped already. `server` is not used.
  RunOptions run;
  // For a project's servers, or with "" the others, if none of them is wrapped yet and `run` names none.
  std::function<std::string(const std::string& project)> conversation_for = [](const std::string&) {
    return "default";
  };
  const Policy* policy = nullptr;  // if known, to give each server a name that it lists
};

// `file` names the text in errors, and its extension gives the format: TOML, or else JSON with comments.
std::vector<ConfiguredServer> list_servers(std::string_view text, const std::string& file);
std::string wrap(std::string_view text, const std::string& file, const WrapOptions& options);
std::string unwrap(std::string_view text, const std::string& file);

// `text` with only what a name may hold, and at most `most` bytes of it. Empty if nothing is left.
std::string to_name(std::string_view text, size_t most);

}  // namespace papc::setup
