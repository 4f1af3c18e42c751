#include "ipc/encoding.h"

namespace papc::ipc {
namespace {

[[noreturn]] void fail_decoding(const char* cause) {
  throw Error(std::string("a message between papc's processes is malformed: ") + cause);
}

}  // namespace

void Decoder::require_end() const {
  if (!bytes_.empty() || next_fd_index_ != fds_.size()) fail_decoding("it has trailing bytes or descriptors");
}

std::string_view Decoder::consume_bytes(size_t size) {
  if (size > bytes_.size()) fail_decoding("it is truncated");
  return std::exchange(bytes_, bytes_.substr(size)).substr(0, size);
}

size_t Decoder::decode_count(size_t max_count) {
  uint32_t count = 0;
  decode(count);
  if (count > max_count) fail_decoding("a count is out of range, or a descriptor is missing");
  return count;
}

}  // namespace papc::ipc
