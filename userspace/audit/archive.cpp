#include "audit/archive.h"

#include <optional>

#include "audit/codec.h"
#include "audit/parents.h"
#include "audit/summary.h"
#include "base/error.h"
#include "storage/checksums.h"

namespace papc {
namespace {

// Small enough to free the journal steadily, and to fit on a disk that has only just got some room.
constexpr uint64_t batch_bytes = 2 << 20;

// Appends records to the chain and the index, within one transaction.
class RecordWriter {
 public:
  RecordWriter(Database& database, Chain& chain)
      : database_(database),
        chain_(chain),
        insert_(database.prepare("INSERT INTO records VALUES (?, ?, ?)")),
        index_(database.prepare("REPLACE INTO summaries VALUES (?, ?, ?, ?)")),
        head_(read_extent(database).head) {}

  void append_record(const Record& record) {
    if (record.id / block_records != head_.id / block_records) write_summary();
    if (!summary_) summary_ = read_summary(database_, record.id / block_records);
    encode(record, body_);
    head_ = {record.id, chain_.next(head_.hash, body_)};
    insert_.with(record.id, Blob{body_}, head_.hash).step();
    terms_of(record, terms_);
    summary_->add(record.time, terms_);
  }

  void write_head(uint64_t journal_position) {
    write_summary();
    database_.prepare("UPDATE extent SET head_id = ?, head_hash = ?, journal_position = ?")
        .with(head_.id, head_.hash, journal_position)
        .step();
  }

 private:
  void write_summary() {
    if (!summary_) return;
    index_.with(head_.id / block_records, summary_->earliest, summary_->latest, Blob{summary_->bits}).step();
    summary_.reset();
  }

  Database& database_;
  Chain& chain_;
  Statement insert_;
  Statement index_;
  Link head_;
  std::optional<Summary> summary_;  // of the head's block, until it is written
  std::string body_;
  std::vector<Term> terms_;
};

}  // namespace

Archive::Archive(const std::string& directory) : database_(open_audit(directory)), chain_(directory) {
  // A cursor or a head that someone has read must still be true after a power cut.
  database_.execute("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = -8192");
  track_changes(database_, directory, StoreFile::audit);
}

uint64_t Archive::bytes() {
  const auto value = [&](const char* pragma) {
    Statement row = database_.prepare(pragma);
    row.step();
    return row.integer(0);
  };
  return (value("PRAGMA page_count") - value("PRAGMA freelist_count")) * value("PRAGMA page_size");
}

int64_t Archive::save(Journal& journal) {
  uint64_t position = journal.start();
  const uint64_t end = std::min(journal.end(), position + batch_bytes);
  int64_t saved = 0;
  database_.transaction([&] {
    RecordWriter writer(database_, chain_);
    Parents parents(database_);
    Record record;
    for (; position < end; ++saved) {
      if (!journal.read(position, record))
        throw Error("the audit's journal was changed from outside", "Restart the daemon");
      parents.fill(record);
      writer.append_record(record);
    }
    parents.save();
    writer.write_head(position);
  });
  journal.free_up_to(position);
  return saved;
}

void Archive::set_floor(const Link& floor) {
  const std::string seal = chain_.seal(floor);
  database_.prepare("UPDATE extent SET floor_id = ?1, floor_hash = ?2, floor_seal = ?3, head_id = ?1, head_hash = ?2")
      .with(floor.id, floor.hash, seal)
      .step();
}

void Archive::import_records(const std::vector<Record>& records) {
  database_.transaction([&] {
    RecordWriter writer(database_, chain_);
    Parents parents(database_);
    for (Record record : records) {
      // Written before fill() can reorder its parents, so that it keeps its hash.
      writer.append_record(record);
      parents.fill(record);
    }
    parents.save();
    writer.write_head(extent().journal_position);
  });
}

bool Archive::retire(const Retention& retention, int64_t most) {
  const int64_t expiry = (std::chrono::system_clock::now().time_since_epoch() - retention.age).count();
  bool more = true;
  const auto remove_records = [&] {
    const Extent before = extent();
    Link floor = before.floor;
    bool sound = before.floor_seal == chain_.seal(floor);
    const double share = user_share_;
    for (int64_t visited_count = 0; more && visited_count < most; visited_count += block_records) {
      const bool is_full = bytes() > retention.bytes;
      if (is_full && share < 1) {
        if (!evictor_.update_usage(floor.id)) break;
        if (evictor_.evict_batch(floor, share)) continue;
      }
      more = retire_from_block(floor, is_full ? INT64_MAX : expiry, sound);
    }
    if (floor == before.floor) return;
    // Otherwise backdating a record would have retention remove it, and the evidence with it.
    const std::string seal = sound ? chain_.seal(floor) : "broken";
    database_.prepare("UPDATE extent SET floor_id = ?, floor_hash = ?, floor_seal = ?")
        .with(floor.id, floor.hash, seal)
        .step();
  };
  try {
    database_.transaction(remove_records);
  } catch (...) {
    evictor_.reset_usage();  // it reflects deletions that have been rolled back
    throw;
  }
  return more;
}

// Moves `floor` over the records that are older than `before_time`, up to a block's end. True if it got there.
// Clears `sound` if one of them does not verify.
bool Archive::retire_from_block(Link& floor, int64_t before_time, bool& sound) {
  const int64_t start = floor.id;
  bool at_end = false;
  Parents parents(database_);
  Statement rows = database_.prepare("SELECT id, body, hash FROM records WHERE id > ? ORDER BY id");
  Record record;
  for (rows.with(start); !at_end && rows.step();) {
    if (decode(rows.bytes(1), record)) {
      if (record.time >= before_time && !is_eviction_gap(record)) break;
      parents.forget(record);
      evictor_.subtract_usage(record, rows.bytes(1).size());
    }
    sound &= chain_.verify_record(floor.hash, rows.bytes(1), rows.bytes(2));
    floor = {rows.integer(0), rows.text(2)};
    at_end = (floor.id + 1) / block_records > (start + 1) / block_records;
  }
  rows.reset();
  if (floor.id == start) return false;
  database_.prepare("DELETE FROM records WHERE id <= ?").with(floor.id).step();
  database_.prepare("DELETE FROM summaries WHERE block < ?").with((floor.id + 1) / block_records).step();
  return at_end;
}

}  // namespace papc
