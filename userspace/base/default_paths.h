// Default paths that more than one component needs.
#pragma once

namespace papc {

inline constexpr const char* default_state_directory = "/var/lib/papc";

}  // namespace papc
