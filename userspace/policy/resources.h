// The "limits" key: what one compartment, and one user, may take.
#pragma once

#include "policy/policy.h"
#include "policy/value.h"

namespace papc::policy {

Limits read_limits(const Value& value);

}  // namespace papc::policy
