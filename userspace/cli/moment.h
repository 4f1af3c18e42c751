#pragma once

#include <cstdint>
#include <string>

namespace papc::cli {

// Nanoseconds since 1970, from a UTC date, a time as the audit prints it, or an age such as 15m. Throws on any other.
int64_t parse_moment(const std::string& text);

}  // namespace papc::cli
