// Rebuilds labels.db from its readable rows and from the audit.
#pragma once

#include "audit/maintenance.h"
#include "audit/salvage.h"

namespace papc {

// Writes labels.db in `staging`, and adds a loss to `result` unless the manifest proves it complete.
void rebuild_labels(const std::string& directory, const std::string& staging, const StoreStatus& status,
                    const AuditSalvage& audit, MaintenanceResult& result);

}  // namespace papc
