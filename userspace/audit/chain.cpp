#include "audit/chain.h"

#include "audit/codec.h"

namespace papc {

bool is_eviction_gap(const Record& record) {
  return record.kind == RecordKind::gap && record.reason == eviction_reason;
}

bool Chain::verify_record(std::string_view previous_hash, std::string_view body, std::string_view hash) {
  if (hash == next(previous_hash, body)) return true;
  Record gap;
  return decode(body, gap) && is_eviction_gap(gap) && gap.hash == seal_eviction(previous_hash, gap, hash);
}

std::string Chain::seal_eviction(std::string_view previous_hash, Record gap, std::string_view last_hash) const {
  gap.hash.clear();
  std::string body;
  encode(gap, body);
  // The lengths make the concatenation unambiguous.
  return hash_("eviction " + std::to_string(previous_hash.size()) + " " + std::to_string(last_hash.size()) + " " +
               std::string(previous_hash) + std::string(last_hash) + body);
}

}  // namespace papc
