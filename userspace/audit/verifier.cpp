#include "audit/verifier.h"

#include <fmt/core.h>

#include <utility>

#include "audit/codec.h"
#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

constexpr int64_t slice_records = 8192;
constexpr size_t most_faults = 100;

}  // namespace

std::string to_string(const Link& link) { return fmt::format("{}:{}", link.id, printable(link.hash)); }

Link parse_link(std::string_view text) {
  constexpr size_t hash_digits = 32;
  const size_t colon = text.find(':');
  Link link{static_cast<int64_t>(to_number(text)), std::string(text.substr(colon + 1))};
  if (link.id < 0 || to_string(link) != text || link.hash.size() != (link.id == 0 ? 0 : hash_digits))
    throw Error("\"" + printable(text) + "\" is not a head", "Give the ID:HASH that `papc audit verify` printed");
  return link;
}

bool Verifier::step(AuditReader& reader) {
  reader.database().snapshot([&] {
    const Extent extent = reader.extent();
    if (!reached_) begin(reader, extent);
    if (!reached_ || extent.floor.id > reached_->id) start_at_floor(reader, extent);  // retention may overtake this
    check_slice(reader);
  });
  return reached_->id < result_.head.id;
}

void Verifier::begin(AuditReader& reader, const Extent& extent) {
  result_.head = extent.head;
  Statement stray =
      reader.database().prepare("SELECT id FROM records WHERE id <= ? UNION ALL SELECT id FROM records WHERE id > ?");
  if (stray.with(extent.floor.id, extent.head.id).step())
    fault(fmt::format("record {} is outside the chain", stray.integer(0)));
  if (earlier_head_ && earlier_head_->id > extent.head.id)
    fault(fmt::format("the tail was cut: the audit ends at record {}, and the given head is record {}", extent.head.id,
                      earlier_head_->id));
}

void Verifier::start_at_floor(AuditReader& reader, const Extent& extent) {
  if (extent.floor_seal != reader.chain().seal(extent.floor))
    fault(fmt::format("records up to {} were removed or changed other than by retention", extent.floor.id));
  result_.floor = extent.floor;
  result_.earlier_head_retired = earlier_head_ && earlier_head_->id < extent.floor.id;
  arrive(extent.floor);
}

void Verifier::check_slice(AuditReader& reader) {
  Statement rows = reader.database().prepare("SELECT id, body, hash FROM records WHERE id > ? AND id <= ? ORDER BY id");
  Statement summary = reader.database().prepare("SELECT earliest, latest, bits FROM summaries WHERE block = ?");
  std::optional<int64_t> block;
  bool has_summary = false;
  Record record;
  std::vector<Term> terms;
  rows.with(reached_->id, result_.head.id);
  for (int64_t count = 0; count < slice_records; ++count, ++result_.records) {
    if (!rows.step()) {
      if (reached_->id >= result_.head.id) return;
      missing(result_.head.id);
      return arrive(result_.head);
    }
    const int64_t id = rows.integer(0);
    if (std::exchange(block, id / block_records) != id / block_records) has_summary = summary.with(*block).step();
    // A recovery chains over the ids that were lost, and counts them in a gap.
    const bool is_chained = reader.chain().verify_record(reached_->hash, rows.bytes(1), rows.bytes(2));
    const bool is_decoded = is_chained && decode(rows.bytes(1), record);
    const bool skips_given_head = earlier_head_ && earlier_head_->id > reached_->id && earlier_head_->id < id;
    const bool evicts_given_head = skips_given_head && is_decoded && is_eviction_gap(record) &&
                                   std::cmp_greater(record.count, id - earlier_head_->id);
    result_.earlier_head_retired |= evicts_given_head;
    if (id != reached_->id + 1 && (!is_chained || (skips_given_head && !evicts_given_head))) {
      missing(id - 1);
    } else if (!is_decoded || record.id != id) {
      fault(fmt::format("record {} was changed or moved", id));
    } else {
      // Changing the index would hide a record from `log` as well as removing it does.
      terms_of(record, terms);
      if (!has_summary || record.time < summary.integer(0) || record.time > summary.integer(1) ||
          !may_hold(summary.bytes(2), terms))
        fault(fmt::format("record {} was taken out of the index", id));
    }
    arrive({id, rows.text(2)});
  }
}

void Verifier::arrive(Link link) {
  if (earlier_head_ && link.id == earlier_head_->id && link != *earlier_head_)
    fault(fmt::format("record {} is not the given head: the audit was rewritten at or before it", link.id));
  if (link.id == result_.head.id && link != result_.head) fault("the stored head is not that of the last record");
  reached_ = std::move(link);
}

void Verifier::missing(int64_t last) {
  const int64_t first = reached_->id + 1;
  fault(first == last ? fmt::format("record {} is missing", last)
                      : fmt::format("records {} to {} are missing", first, last));
}

void Verifier::fault(std::string text) {
  if (result_.faults.size() < most_faults) result_.faults.push_back(std::move(text));
}

}  // namespace papc
