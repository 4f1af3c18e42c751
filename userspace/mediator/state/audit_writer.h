// Appends the mediator's records to the audit, with item values removed.
#pragma once

#include "audit/store.h"
#include "mediator/state/active_policy.h"
#include "mediator/state/enforcement_mode.h"

namespace papc {

class AuditWriter {
 public:
  AuditWriter(AuditStore& store, const ActivePolicy& active_policy, EnforcementMode mode)
      : store_(store), active_policy_(active_policy), mode_(mode) {}

  // Returns the record's id, or 0 if it was not stored.
  int64_t append(Record record);
  // The error text for a message that is refused because append() returned 0.
  std::string describe_failure() const;

 private:
  AuditStore& store_;
  const ActivePolicy& active_policy_;
  EnforcementMode mode_;
};

}  // namespace papc
