// The options of `state`.
#include "cli/command_line.h"
#include "cli/daemon.h"
#include "cli/state.h"

namespace papc::cli {

void add_state_commands(CommandLine& line) {
  auto& directory = line.keep(DaemonOptions().state);
  auto& accept_loss = line.keep<bool>();
  CLI::App& state = line.group("state", "Check and recover a stopped daemon's state (as root)");
  CLI::App* checker = line.add_query(state, "check", "Check every file of the state for damage",
                                     [&] { return check_state(line.common(), directory); });
  CLI::App* recoverer = line.add_query(state, "recover", "Rebuild damaged files, unless a label could be lost",
                                       [&] { return recover_state(line.common(), directory, accept_loss); });
  for (CLI::App* command : {checker, recoverer})
    command->add_option("--state", directory, "The daemon's state directory")->capture_default_str();
  recoverer->add_flag(
      "--accept-loss", accept_loss,
      "Recover even if conversations may lose labels or narrowings. Have users clear their chats first");
}

}  // namespace papc::cli
