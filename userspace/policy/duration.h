// Lengths of time as people write them.
#pragma once

#include <chrono>
#include <string_view>

namespace papc {

inline constexpr std::chrono::seconds longest_duration = std::chrono::days(3650);  // far from overflowing a clock

// Such as "90s", "30m", "8h" or "7d". Throws on anything else.
std::chrono::seconds parse_duration(std::string_view text);

}  // namespace papc
