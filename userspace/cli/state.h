// The commands that work on a stopped daemon's state directory. Each returns its exit status, or throws.
#pragma once

#include "cli/commands.h"
#include "cli/store_helper.h"

namespace papc::cli {

int check_state(const Common& common, const std::string& directory);
int recover_state(const Common& common, const std::string& directory, bool accept_loss);
// Prints why the daemon does not start.
int report_damaged_state(const DamagedState& damage);

}  // namespace papc::cli
