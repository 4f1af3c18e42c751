// Builds the replacements for a store's damaged files.
#pragma once

#include "audit/maintenance.h"

namespace papc {

// Writes the replacements to the empty directory `staging`, with a journal that holds the recovery's audit records.
// Adds its actions and losses to `result`, and changes no file of `directory`.
void stage_recovery(const std::string& directory, const std::string& staging, const StoreStatus& status,
                    MaintenanceResult& result);

}  // namespace papc
