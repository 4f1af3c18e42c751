// The words for the enums that several parts of a policy share, each list in its enum's order.
#pragma once

#include <array>
#include <string_view>

namespace papc {

inline constexpr auto zone_names = std::to_array<std::string_view>({"private", "shared", "external", "quarantine"});
inline constexpr auto channel_names =
    std::to_array<std::string_view>({"memory", "workspace", "message", "tool", "final"});

}  // namespace papc
