// Runs store maintenance in a child that has the mediator's account and root directory, so root parses no database.
#pragma once

#include <functional>

#include "audit/maintenance.h"
#include "base/error.h"
#include "cli/state_directory.h"

namespace papc {

using StoreOperation = std::function<MaintenanceResult(const std::string& directory, bool was_initialized)>;

// The texts in the result are printable.
MaintenanceResult run_store_helper(const StateDirectory& state, const StoreOperation& operation);

class DamagedState : public Error {
 public:
  DamagedState(std::string directory, MaintenanceResult inspection)
      : Error("the state is damaged"), state_directory(std::move(directory)), result(std::move(inspection)) {}

  std::string state_directory;
  MaintenanceResult result;
};

}  // namespace papc
