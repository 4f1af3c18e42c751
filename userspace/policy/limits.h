// The most that one policy may hold.
#pragma once

#include <cstddef>

namespace papc::policy {

inline constexpr size_t max_file_size = size_t{64} << 20;
inline constexpr size_t max_nesting = 32;
inline constexpr size_t max_owners = 64;  // the bits of a Label
inline constexpr size_t max_principals = 256;
inline constexpr size_t max_places = 10'000;
inline constexpr size_t max_peers = 10'000;
inline constexpr size_t max_compartments = 2048;  // of all users
inline constexpr size_t max_faults = 20;

}  // namespace papc::policy
