// Decides whether a tool call could replace a file that its conversation was shown with parts withheld.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "mediator/session/redactions.h"

namespace papc {

// A tool that changes several targets and has no payload moves the first to the last.
bool is_move(const Tool& tool);

struct FileWrite {
  const Tool& tool;  // its effect is `replace`, or it is a move
  std::span<const std::string> targets;
  std::span<const ipc::ResolvedPath> resolved_targets;  // for the leading `targets`
  bool is_home_relative;  // a target began with "~", which a server expands by its own environment
  std::string_view arguments;
};

// These return the explanation for the agent if the call must be refused.
std::optional<std::string> check_overwrite(const Policy& policy, const Redactions& redactions, const FileWrite& write);
// For a tool that `profile` does not list, where any string in `arguments` could be a path.
std::optional<std::string> check_unlisted_overwrite(const Policy& policy, const Redactions& redactions,
                                                    const Profile& profile, std::string_view arguments);

}  // namespace papc
