// The audit's database, as its writer and its readers share it.
#pragma once

#include "audit/record.h"
#include "audit/summary.h"
#include "storage/database.h"

namespace papc {

Database open_audit(const std::string& directory);

// A place in the hash chain: a record's id, and the hash of all up to it.
struct Link {
  int64_t id = 0;
  std::string hash;

  bool operator==(const Link&) const = default;
};

// The records are those after `floor`, up to `head`.
struct Extent {
  Link floor;
  std::string floor_seal;
  Link head;
  uint64_t journal_position = 0;  // of the record after the head
};

Extent read_extent(Database& database);
// Returns an empty summary if `block` has no valid one.
Summary read_summary(Database& database, int64_t block);

// Keys of the table `latest`, which holds each conversation's last record and each object's last write.
std::string conversation_key(const Record& record);
std::string object_key(std::string_view object);

}  // namespace papc
