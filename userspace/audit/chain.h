// The keyed hashes that tie each record to all those before it.
#pragma once

#include "audit/tables.h"
#include "storage/keyed_hash.h"

namespace papc {

// An eviction gap replaces consecutive records of one user. It has the id and chain hash of the last of them, so later
// records still verify, and its `hash` field holds a seal that links it to the record before.
inline constexpr std::string_view eviction_reason = "removed by limits.audit_share";
bool is_eviction_gap(const Record& record);

class Chain {
 public:
  explicit Chain(const std::string& directory) : hash_(directory + "/audit.key") {}

  // The hash of a record's `body`, which holds its id.
  std::string next(std::string_view previous, std::string_view body) {
    return hash_(scratch_.assign("record ").append(previous).append(" ").append(body));
  }
  // Shows that it was retention that removed the records up to `floor`.
  std::string seal(const Link& floor) const {
    return floor == Link{} ? "" : hash_("floor " + std::to_string(floor.id) + " " + floor.hash);
  }
  std::string seal_eviction(std::string_view previous_hash, Record gap, std::string_view last_hash) const;
  // Whether the row (`body`, `hash`) follows `previous_hash`, as an ordinary record or as a sealed eviction gap.
  bool verify_record(std::string_view previous_hash, std::string_view body, std::string_view hash);

 private:
  KeyedHash hash_;
  std::string scratch_;
};

}  // namespace papc
