// Measures and deletes a directory tree that another process can change during the walk. Links are never followed.
#pragma once

#include <cstdint>
#include <optional>

namespace papc {

// The allocated bytes below `directory`, with at least 512 for each entry. None if the tree is over 256 levels deep.
std::optional<uint64_t> measure_disk_usage(int directory);
// Deletes all that the caller's credentials allow below `directory`, at any depth, and read-only directories too.
void remove_contents(int directory);

}  // namespace papc
