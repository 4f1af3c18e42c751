#include "audit/salvage.h"

#include <filesystem>

#include "audit/chain.h"
#include "audit/codec.h"

namespace papc {
namespace {

// Returns false if `read` reached a corrupt page.
bool try_reading(const std::string& path, const std::function<void(Database&)>& read) {
  try {
    Database database = Database::open_read_only(path);
    // With this, SQLite reads a file that is shorter than its header says.
    database.execute("PRAGMA writable_schema = ON");
    read(database);
    return true;
  } catch (const CorruptDatabase&) {
    return false;
  }
}

}  // namespace

void salvage_rows(const std::string& directory, const StoreStatus& status, StoreFile file, const std::string& table,
                  const std::function<void(const Row&)>& visit) {
  if (!status[file].is_salvageable()) return;
  try_reading(get_path(directory, file), [&](Database& database) {
    for (Statement rows = database.prepare("SELECT * FROM " + table); rows.step();) visit(rows.read_row());
  });
}

AuditSalvage::AuditSalvage(std::string directory, const std::string& staging, const StoreStatus& status)
    : directory_(std::move(directory)), status_(status) {
  if (status[StoreFile::audit].is_salvageable() && status[StoreFile::audit].verified_tables.contains("extent"))
    try_reading(get_path(directory_, StoreFile::audit), [&](Database& database) { extent_ = read_extent(database); });
  last_id_ = std::max(extent_.head.id, status.manifest ? status.manifest->at(StoreFile::audit).key_sum : 0);
  const std::string copy = get_path(staging, StoreFile::journal);
  if (status[StoreFile::journal].is_salvageable()) {
    std::filesystem::copy_file(get_path(directory_, StoreFile::journal), copy);
    std::filesystem::resize_file(copy, Journal::capacity);
  }
  journal_ = std::make_unique<Journal>(copy, extent_.journal_position, extent_.head.id + 1);
}

void AuditSalvage::visit_saved_records(const Visitor& visit) const {
  if (!status_[StoreFile::audit].is_salvageable()) return;
  std::optional<Chain> chain;
  if (!status_[StoreFile::audit_key].is_damaged()) chain.emplace(directory_);
  Link previous = extent_.floor;
  int64_t skipped_ids = 0;
  const auto read_records = [&](Database& database) {
    Statement rows = database.prepare("SELECT id, body, hash FROM records WHERE id > ? ORDER BY id");
    Record record;
    for (rows.with(previous.id + skipped_ids); rows.step();) {
      if (!decode(rows.bytes(1), record) || record.id != rows.integer(0) || record.id <= previous.id) continue;
      if (!chain || chain->verify_record(previous.hash, rows.bytes(1), rows.bytes(2))) visit(record);
      previous = {record.id, rows.text(2)};
      skipped_ids = 0;
    }
  };
  // After a corrupt page, seek twice as far each time until a page is readable.
  constexpr int64_t max_skipped_ids = int64_t{1} << 40;
  while (!try_reading(get_path(directory_, StoreFile::audit), read_records) && skipped_ids < max_skipped_ids)
    skipped_ids = 2 * skipped_ids + 1;
}

void AuditSalvage::visit_unsaved_records(const Visitor& visit) const {
  Record record;
  for (uint64_t position = journal_->start(); position < journal_->end() && journal_->read(position, record);)
    visit(record);
}

}  // namespace papc
