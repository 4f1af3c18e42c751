#include "audit/share_evictor.h"

#include <algorithm>

#include "audit/codec.h"
#include "audit/meaning.h"
#include "audit/parents.h"

namespace papc {
namespace {

constexpr int64_t max_counted_rows_per_call = 65'536;

// The row, and the row of `latest` that a write may have.
uint64_t estimate_stored_bytes(const Record& record, size_t body_size) {
  constexpr uint64_t row_overhead_bytes = 48;
  return row_overhead_bytes + body_size + (is_write(record) ? record.object.size() : 0);
}

}  // namespace

bool ShareEvictor::update_usage(int64_t floor_id) {
  Statement rows = database_.prepare("SELECT id, body FROM records WHERE id > ? ORDER BY id LIMIT ?");
  int64_t row_count = 0;
  Record record;
  for (rows.with(std::max(floor_id, last_counted_id_), max_counted_rows_per_call); rows.step(); ++row_count) {
    last_counted_id_ = rows.integer(0);
    if (!decode(rows.bytes(1), record) || is_eviction_gap(record)) continue;
    Usage& usage = usage_by_uid_.try_emplace(record.uid, Usage{.cursor_id = last_counted_id_ - 1}).first->second;
    usage.bytes += estimate_stored_bytes(record, rows.bytes(1).size());
  }
  return row_count < max_counted_rows_per_call;
}

void ShareEvictor::subtract_usage(const Record& record, size_t body_size) {
  const auto found = usage_by_uid_.find(record.uid);
  if (found == usage_by_uid_.end() || record.id > last_counted_id_ || is_eviction_gap(record)) return;
  found->second.bytes -= std::min(found->second.bytes, estimate_stored_bytes(record, body_size));
}

void ShareEvictor::reset_usage() {
  usage_by_uid_.clear();
  last_counted_id_ = 0;
}

bool ShareEvictor::evict_batch(const Link& floor, double share) {
  std::erase_if(usage_by_uid_, [](const auto& entry) { return entry.second.bytes == 0; });
  if (usage_by_uid_.size() < 2) return false;
  auto& [uid, usage] =
      *std::ranges::max_element(usage_by_uid_, {}, [](const auto& entry) { return entry.second.bytes; });
  uint64_t total_bytes = 0;
  for (const auto& entry : usage_by_uid_) total_bytes += entry.second.bytes;
  const auto share_bytes = static_cast<uint64_t>(share * static_cast<double>(total_bytes));

  // Consecutive rows of the user, after `previous` and up to `last`.
  struct Run {
    Link previous;
    Link last;
    Record gap;
    bool has_new_record = false;
  };
  std::vector<Run> runs;
  Parents parents(database_);
  Link previous = find_link(floor, usage.cursor_id);
  Statement rows = database_.prepare("SELECT id, body, hash FROM records WHERE id > ? ORDER BY id LIMIT ?");
  int64_t row_count = 0;
  Record record;
  for (rows.with(previous.id, block_records); usage.bytes > share_bytes && rows.step(); ++row_count) {
    const Link link{rows.integer(0), rows.text(2)};
    // A row that does not verify is kept, so that `audit verify` still reports it.
    if (decode(rows.bytes(1), record) && record.uid == uid &&
        chain_.verify_record(previous.hash, rows.bytes(1), link.hash)) {
      if (runs.empty() || runs.back().last.id != previous.id) {
        runs.push_back({.previous = previous,
                        .gap = {.kind = RecordKind::gap,
                                .uid = uid,
                                .count = 0,
                                .reason = std::string(eviction_reason),
                                .operation = "records"}});
      }
      Run& run = runs.back();
      run.last = link;
      run.gap.time = record.time;
      run.gap.count += is_eviction_gap(record) ? record.count : 1;
      run.has_new_record |= !is_eviction_gap(record);
      parents.forget(record);
      subtract_usage(record, rows.bytes(1).size());
    }
    previous = link;
  }
  rows.reset();

  // The next batch reads a trailing gap again, and extends it.
  usage.cursor_id = !runs.empty() && runs.back().last.id == previous.id ? runs.back().previous.id : previous.id;
  bool has_progress = row_count == block_records;
  for (Run& run : runs) {
    if (!run.has_new_record && usage.cursor_id != run.previous.id) continue;
    has_progress |= run.has_new_record;
    replace_with_gap(run.previous, run.last, std::move(run.gap));
  }
  return has_progress;
}

// Returns the link of the last row at or before `max_id`, or `floor` if there is none.
Link ShareEvictor::find_link(const Link& floor, int64_t max_id) {
  Statement row = database_.prepare("SELECT id, hash FROM records WHERE id > ? AND id <= ? ORDER BY id DESC LIMIT 1");
  return row.with(floor.id, max_id).step() ? Link{row.integer(0), row.text(1)} : floor;
}

void ShareEvictor::replace_with_gap(const Link& previous, const Link& last, Record gap) {
  gap.id = last.id;
  gap.hash = chain_.seal_eviction(previous.hash, gap, last.hash);
  std::string body;
  encode(gap, body);
  database_.prepare("DELETE FROM records WHERE id > ? AND id <= ?").with(previous.id, last.id).step();
  database_.prepare("INSERT INTO records VALUES (?, ?, ?)").with(last.id, Blob{body}, last.hash).step();

  const int64_t block = last.id / block_records;
  database_.prepare("DELETE FROM summaries WHERE block > ? AND block < ?")
      .with(previous.id / block_records, block)
      .step();
  Summary summary = read_summary(database_, block);
  std::vector<Term> terms;
  terms_of(gap, terms);
  summary.add(gap.time, terms);
  database_.prepare("REPLACE INTO summaries VALUES (?, ?, ?, ?)")
      .with(block, summary.earliest, summary.latest, Blob{summary.bits})
      .step();
}

}  // namespace papc
