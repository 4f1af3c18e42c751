// A policy's places by path, for the checks that `papc doctor` makes with no daemon.
#pragma once

#include <map>
#include <string>

#include "policy/policy.h"

namespace papc::setup {

// Each place is there under its own path, and under the one that its links lead to.
using PlaceLabels = std::map<std::string, Label, std::less<>>;

// `home` stands for `~`. If it is empty, such places are left out.
PlaceLabels labels_of(const Policy& policy, const std::string& home);
// Null if `path` is in no place.
const PlaceLabels::value_type* innermost(const PlaceLabels& places, std::string_view path);

}  // namespace papc::setup
