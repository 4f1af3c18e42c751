// Operations on a whole store while no mediator uses it. Each may be interrupted at any point, and run again.
#pragma once

#include "audit/inspection.h"

namespace papc {

struct StoreProblem {
  std::string file;
  std::string problem;
};

struct MaintenanceResult {
  std::vector<StoreProblem> problems;
  bool has_newer_format = false;

  // Of a recovery.
  std::vector<std::string> actions;  // what it did, or would do with `accept_loss`
  std::vector<std::string> losses;   // restrictions on conversations that it cannot prove complete
  std::string kept_directory;        // the subdirectory that holds the replaced files. Empty if nothing changed
};

// See inspect_store() for `was_initialized`.
MaintenanceResult check_store(const std::string& directory, bool was_initialized);
// If the result has no problems, the store has been created or migrated as needed, and is ready for a mediator.
MaintenanceResult prepare_store(const std::string& directory, bool was_initialized);
// Replaces the damaged files. If the result has losses and `accept_loss` is false, it changes nothing.
MaintenanceResult recover_store(const std::string& directory, bool was_initialized, bool accept_loss);

}  // namespace papc
