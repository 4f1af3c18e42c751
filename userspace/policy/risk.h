// The keys that tune mediation: "risk", "lease" and "quarantine".
#pragma once

#include "policy/policy.h"
#include "policy/value.h"

namespace papc::policy {

Risk read_risk(const Value& value);
LeaseRules read_lease(const Value& value);
QuarantineRules read_quarantine(const Value& value);

}  // namespace papc::policy
