// Bytes that are not cleared when they are allocated, nor copied when many grow: realloc() remaps those.
#pragma once

#include <cstdlib>
#include <memory>

namespace papc {

class Buffer {
 public:
  char* data() const { return bytes_.get(); }
  size_t size() const { return size_; }

  void resize(size_t size);

 private:
  // Frees a large allocation on a new thread, since unmapping takes about 0.1 ms for each MiB.
  static void release_bytes(void* bytes);

  std::unique_ptr<char, void (*)(void*)> bytes_{nullptr, release_bytes};
  size_t size_ = 0;
};

}  // namespace papc
