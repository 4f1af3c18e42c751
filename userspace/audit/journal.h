// A ring of records in a memory-mapped file. Appending is a copy, and what is appended outlives a killed process.
// One thread appends, and another reads and frees.
#pragma once

#include <atomic>
#include <string>

#include "audit/record.h"

namespace papc {

class Journal {
 public:
  static constexpr uint64_t capacity = uint64_t{16} << 20;

  // Positions count every byte ever appended. `start` is where the first unsaved record is, and `first_id` its id.
  Journal(const std::string& path, uint64_t start, int64_t first_id);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  // Gives the record its id. False if the ring would then hold more than `limit` bytes.
  bool append(Record& record, uint64_t limit = capacity);

  uint64_t start() const { return start_; }
  uint64_t end() const { return end_; }
  uint64_t backlog() const {
    const uint64_t first = start_;  // before the end, which it never passes
    return end_ - first;
  }
  // Moves `position` past the record. False if what is there is not a whole record of that position.
  bool read(uint64_t& position, Record& record) const;
  void free_up_to(uint64_t position) { start_ = position; }

 private:
  char* ring_;  // mapped twice in a row, so that a record that wraps is still in one piece
  std::atomic<uint64_t> start_;
  std::atomic<uint64_t> end_;
  int64_t next_id_;
  std::string scratch_;
};

}  // namespace papc
