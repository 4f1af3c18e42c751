// Checks a rewritten result against its tool's outputSchema.
#pragma once

#include <string_view>

namespace papc {

// The schema is untrusted. False also if it cannot be checked: it is malformed, refers outside itself, needs
// unevaluated*, min/maxContains or dynamic references, or takes over 250 ms of processor time. "format" is not checked.
bool conforms(std::string_view schema_json, std::string_view value_json);

}  // namespace papc
