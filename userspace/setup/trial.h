// Live refusal tests. They go through the commands that anyone would run, so they use the engines' own probing.
#pragma once

#include <string>

#include "setup/editor.h"
#include "setup/finding.h"
#include "setup/subprocess.h"
#include "setup/user.h"

namespace papc::setup {

// Runs a bash script under `papc exec`, by default in a conversation that is kept for trials.
Outcome run_confined(const RunOptions& options, const std::optional<Account>& account, const std::string& script,
                     const std::string& argument = "");

// Whether the daemon turned that down because of its --as, or the lack of one.
bool needs_principal(const Outcome& outcome);

// As root: starts a daemon with a policy and state of its own, and tries a read, a write and a connection.
Findings try_this_host();

// Has the running daemon refuse the user a write outside its places. `policy` is null if it cannot be read.
Finding try_daemon(const std::string& socket, const User& user, const std::string& principal, const Policy* policy);

}  // namespace papc::setup
