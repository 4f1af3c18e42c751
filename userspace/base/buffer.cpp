#include "base/buffer.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <thread>

namespace papc {
namespace {

constexpr size_t min_background_free_bytes = 4 << 20;

// Discards the pages in steps first, because munmap() blocks the other threads' mmap() and mremap() until it returns.
void free_in_steps(void* bytes) {
  constexpr size_t step_bytes = 1 << 20;
  void* next = bytes;
  size_t remaining_bytes = malloc_usable_size(bytes);
  for (; std::align(getpagesize(), step_bytes, next, remaining_bytes) != nullptr; remaining_bytes -= step_bytes) {
    madvise(next, step_bytes, MADV_DONTNEED);
    next = static_cast<char*>(next) + step_bytes;
    std::this_thread::yield();
  }
  std::free(bytes);
}

}  // namespace

void Buffer::release_bytes(void* bytes) {
  if (malloc_usable_size(bytes) < min_background_free_bytes) return std::free(bytes);
  try {
    std::thread(free_in_steps, bytes).detach();
  } catch (const std::exception&) {
    std::free(bytes);
  }
}

void Buffer::resize(size_t size) {
  const bool frees_much = size + min_background_free_bytes <= size_ && size < min_background_free_bytes;
  auto* resized = static_cast<char*>(frees_much ? std::malloc(size) : std::realloc(bytes_.get(), size));
  if (resized == nullptr) throw std::bad_alloc();
  if (frees_much) {
    std::memcpy(resized, bytes_.get(), size);
  } else {
    std::ignore = bytes_.release();
  }
  bytes_.reset(resized);
  size_ = size;
}

}  // namespace papc
