#include "audit/tally.h"

#include "base/text.h"

namespace papc {

void Tally::add(const Record& record, bool kept) {
  turned_away += kept ? 0 : 1;
  if (!kept && record.kind == RecordKind::gap) return;  // it will be offered again
  const uint64_t count = record.kind == RecordKind::flow ? record.count : 1;
  events.at(static_cast<size_t>(record.kind)).at(record.refused ? 1 : 0) += count;
  if (record.kind == RecordKind::gap) lost += record.count;
  if (!kept && record.kind != RecordKind::flow) ++lost;  // the store records this gap itself
  // A sentence would make a series of its own each time.
  if (record.is_objected_to())
    (record.refused ? refusals : let_through)[is_name(record.reason) ? record.reason : "other"] += count;
  if (is_name(record.action)) ++actions[record.action];
}

}  // namespace papc
