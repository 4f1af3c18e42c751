// Server profiles: written in a policy, or built in from policies/profiles.
#pragma once

#include "policy/policy.h"
#include "policy/value.h"

namespace papc::policy {

// `value` is a built-in profile's name, or an object.
Profile read_profile(const Value& value);

}  // namespace papc::policy
