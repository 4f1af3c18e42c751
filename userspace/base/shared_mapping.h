// An owning pointer to memory that is shared with other processes.
#pragma once

#include <sys/mman.h>

#include <memory>

#include "base/error.h"

namespace papc {

// Maps a `Type` from `fd`, or with -1 from new zeroed memory. The mapping is read-only if `Type` is const.
template <typename Type>
std::shared_ptr<Type> map_shared(int fd) {
  void* address = mmap(nullptr, sizeof(Type), PROT_READ | (std::is_const_v<Type> ? 0 : PROT_WRITE),
                       MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
  if (address == MAP_FAILED) fail("map shared memory");
  return {static_cast<Type*>(address), [address](Type*) { munmap(address, sizeof(Type)); }};
}

}  // namespace papc
