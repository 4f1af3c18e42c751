// The audit's index. Each block of consecutive ids has a Bloom filter of its records' terms, and a search reads only
// the blocks that may hold all of its own. Unlike a B-tree for each field, this costs a flood no random writes.
#pragma once

#include <limits>

#include "audit/record.h"

namespace papc {

inline constexpr int64_t block_records = 256;

// The values, and the hash, are part of the store's format.
enum class Field : uint8_t {
  any,
  user,
  kind,
  owner,
  principal,
  conversation,
  server,
  object,         // a path and each directory above it, or an address with and without its port
  spread,         // of an owner's data
  server_label,   // a compartment's launch and raises
  label_history,  // a conversation's ends and raises, and the reads that raised its servers
};

enum class Term : uint64_t {};

Term term(Field field, std::string_view text = {});
Term term(Field field, uint64_t number);
// The same term in a record that was objected to. Refusals are searched for together with other fields, and these keep
// that exact.
Term when_refused(Term plain);
// Replaces `terms`.
void terms_of(const Record& record, std::vector<Term>& terms);

struct Summary {
  static constexpr size_t size = 960;  // four to a page of the database

  int64_t earliest = std::numeric_limits<int64_t>::max();
  int64_t latest = std::numeric_limits<int64_t>::min();
  std::string bits = std::string(size, '\0');

  void add(int64_t time, const std::vector<Term>& terms);
};

// False only if no record of the block has one of `terms`.
bool may_hold(std::string_view bits, const std::vector<Term>& terms);

}  // namespace papc
