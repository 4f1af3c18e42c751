// Fills a labelled compartment's cache from the clean one.
#pragma once

#include <string>

namespace papc {

// Copies each entry of `source_directory` that is missing or older in `cache_directory`. Compartments can write to both
// trees, so no symbolic link in either is followed. An entry that fails to copy is skipped, and is a cache miss.
void seed_cache(const std::string& source_directory, const std::string& cache_directory);

}  // namespace papc
