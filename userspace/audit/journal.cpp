#include "audit/journal.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <zlib.h>

#include <cstring>

#include "audit/codec.h"
#include "base/error.h"
#include "base/fd.h"

namespace papc {
namespace {

struct Header {
  uint64_t position;
  uint32_t size;
  uint32_t checksum;
};

uint32_t checksum_of(std::string_view body) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
}

char* map_twice(const std::string& path) {
  const Fd file = open_file(path, O_RDWR | O_CREAT, 0600);
  // With its blocks reserved, a full disk cannot turn a store into SIGBUS.
  if (const int error = posix_fallocate(file.get(), 0, Journal::capacity)) fail("reserve the audit's journal", error);
  auto* ring = static_cast<char*>(mmap(nullptr, 2 * Journal::capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (const uint64_t offset : {uint64_t{0}, Journal::capacity}) {
    if (ring == MAP_FAILED || mmap(ring + offset, Journal::capacity, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                                   file.get(), 0) == MAP_FAILED) {
      fail("map the audit's journal");
    }
  }
  return ring;
}

}  // namespace

Journal::Journal(const std::string& path, uint64_t start, int64_t first_id)
    : ring_(map_twice(path)), start_(start), end_(start), next_id_(first_id) {
  Record record;
  for (uint64_t position = start; read(position, record) && record.id == next_id_; ++next_id_) end_ = position;
}

Journal::~Journal() { munmap(ring_, 2 * capacity); }

bool Journal::append(Record& record, uint64_t limit) {
  record.id = next_id_;
  encode(record, scratch_);
  const Header header{end_, static_cast<uint32_t>(scratch_.size()), checksum_of(scratch_)};
  const uint64_t next = header.position + sizeof header + header.size;
  if (next - start_ > limit) return false;
  char* target = ring_ + header.position % capacity;
  std::memcpy(target, &header, sizeof header);
  scratch_.copy(target + sizeof header, header.size);
  end_ = next;
  ++next_id_;
  return true;
}

bool Journal::read(uint64_t& position, Record& record) const {
  Header header{};
  const char* source = ring_ + position % capacity;
  std::memcpy(&header, source, sizeof header);
  if (header.position != position || header.size == 0 || header.size > capacity - sizeof header) return false;
  const std::string_view body(source + sizeof header, header.size);
  if (header.checksum != checksum_of(body) || !decode(body, record)) return false;
  position += sizeof header + header.size;
  return true;
}

}  // namespace papc
