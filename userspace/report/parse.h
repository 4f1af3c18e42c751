// The daemon's answers, as the report's types.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "report/cause_chains.h"
#include "report/entry.h"

namespace papc::report {

Entry parse_entry(const nlohmann::json& object);
TracedEntry parse_traced_entry(const nlohmann::json& object);
HeldPayload parse_payload(const nlohmann::json& object);

}  // namespace papc::report
