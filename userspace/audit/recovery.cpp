#include "audit/recovery.h"

#include <fmt/format.h>

#include <filesystem>

#include "audit/archive.h"
#include "audit/label_recovery.h"
#include "base/error.h"
#include "storage/checksums.h"
#include "storage/vault.h"

namespace papc {
namespace {

int64_t get_time_ns() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

class Recovery {
 public:
  Recovery(const std::string& directory, const std::string& staging, const StoreStatus& status,
           MaintenanceResult& result)
      : directory_(directory),
        staging_(staging),
        status_(status),
        result_(result),
        audit_(directory, staging, status) {}

  void stage() {
    // Without the manifest, nothing shows that a database is the latest copy.
    const bool lacks_manifest = is_damaged(StoreFile::manifest);
    if (lacks_manifest || is_damaged(StoreFile::labels)) rebuild_labels(directory_, staging_, status_, audit_, result_);
    if (lacks_manifest || is_damaged(StoreFile::vault) || is_damaged(StoreFile::hash_key)) rebuild_vault();
    for (const StoreFile file : store_keys) {
      if (is_damaged(file)) replace_key(file);
    }
    if (is_damaged(StoreFile::journal))
      result_.actions.emplace_back("audit.journal: replaced; records that a killed daemon had not saved may be lost");
    if (!is_damaged(StoreFile::audit) && !is_damaged(StoreFile::audit_key)) {
      record_recovery(audit_.get_journal());
      return;
    }
    const Extent extent = rebuild_audit();
    std::filesystem::remove(get_path(staging_, StoreFile::journal));
    Journal journal(get_path(staging_, StoreFile::journal), extent.journal_position, extent.head.id + 1);
    record_recovery(journal);
  }

 private:
  bool is_damaged(StoreFile file) const { return status_[file].is_damaged(); }

  void replace_key(StoreFile file) {
    std::ignore = KeyedHash(get_path(staging_, file));
    result_.actions.push_back(
        fmt::format("{}: replaced with a new key; {}", get_name(file),
                    file == StoreFile::hash_key
                        ? "a payload that is already in quarantine must be sent again to be released"
                        : "earlier records are chained again without verification, so earlier heads no longer match"));
  }

  int64_t copy_vault_rows(Database& vault, const std::string& table) {
    int64_t row_count = 0;
    const size_t column_count = vault.prepare("SELECT * FROM " + table).get_column_count();
    Statement insert = vault.prepare(
        fmt::format("INSERT OR IGNORE INTO {} VALUES ({})", table, fmt::join(std::vector(column_count, '?'), ", ")));
    salvage_rows(directory_, status_, StoreFile::vault, table, [&](const Row& row) {
      if (row.size() != column_count) return;
      insert.bind_row(row).step();
      ++row_count;
    });
    return row_count;
  }

  // The label of an unverified payload or message may be wrong, so only redactions, which restrict, are taken
  // unverified.
  void rebuild_vault() {
    Database vault = open_vault(staging_);
    std::map<std::string, int64_t> row_counts;
    vault.transaction([&] {
      for (const std::string& table : status_[StoreFile::vault].verified_tables)
        row_counts[table] = copy_vault_rows(vault, table);
      if (!row_counts.contains("redactions")) row_counts["redactions"] = copy_vault_rows(vault, "redactions");
      // An older copy may hold an approval that has since been used.
      vault.execute("UPDATE quarantine SET approved = '', released = 0");
      reserve_quarantine_ids(vault);
    });
    result_.actions.push_back(
        fmt::format("vault.db: {} quarantined payload(s) and {} message(s) restored, approvals revoked",
                    row_counts["quarantine"], row_counts["letters"]));
    create_checksums(vault, StoreFile::vault, "");
    const bool is_complete = status_.manifest
                                 ? read_manifest_entry(vault).key_sum == status_.manifest->at(StoreFile::vault).key_sum
                                 : !is_damaged(StoreFile::manifest) && !is_damaged(StoreFile::vault);
    // A redaction names its file by a hash under hash.key.
    if (!is_complete || (is_damaged(StoreFile::hash_key) && row_counts["redactions"] > 0)) {
      result_.losses.emplace_back(
          "records of redacted reads may be missing, so a conversation may overwrite a file with its redacted text");
    }
  }

  // An id that an approver has been given must not come to name another payload.
  void reserve_quarantine_ids(Database& vault) const {
    int64_t last_id = 0;
    const auto note_id = [&](const Record& record) { last_id = std::max(last_id, record.quarantine); };
    audit_.visit_saved_records(note_id);
    audit_.visit_unsaved_records(note_id);
    vault.execute("DELETE FROM sqlite_sequence WHERE name = 'quarantine'");
    vault.prepare("INSERT INTO sqlite_sequence VALUES ('quarantine', ?)").with(last_id).step();
  }

  Extent rebuild_audit() {
    if (!is_damaged(StoreFile::audit_key))
      std::filesystem::copy_file(get_path(directory_, StoreFile::audit_key), get_path(staging_, StoreFile::audit_key));
    Archive archive(staging_);
    const Link& floor = audit_.get_extent().floor;
    archive.set_floor(floor);

    constexpr size_t batch_size = 16384;
    int64_t record_count = 0;
    int64_t evicted_id_count = 0;
    std::vector<Record> batch;
    audit_.visit_saved_records([&](const Record& record) {
      batch.push_back(record);
      ++record_count;
      if (is_eviction_gap(record)) evicted_id_count += static_cast<int64_t>(record.count) - 1;
      if (batch.size() == batch_size) archive.import_records(std::exchange(batch, {}));
    });
    archive.import_records(batch);
    if (Journal& journal = audit_.get_journal(); archive.extent().head.id <= audit_.get_extent().head.id) {
      while (journal.backlog() > 0) record_count += archive.save(journal);
    }

    const int64_t last_id = std::max(audit_.get_last_id(), archive.extent().head.id);
    const int64_t lost_count = last_id - floor.id - record_count - evicted_id_count;
    if (lost_count > 0) {
      archive.import_records({{.id = last_id + 1,
                               .time = get_time_ns(),
                               .kind = RecordKind::gap,
                               .count = static_cast<uint64_t>(lost_count),
                               .reason = "lost with a damaged audit.db",
                               .operation = "records"}});
    }
    result_.actions.push_back(
        fmt::format("audit.db: {} record(s) restored, {} known to be lost", record_count, lost_count));
    return archive.extent();
  }

  void record_recovery(Journal& journal) const {
    const auto append = [&](const char* operation, const std::string& object, const std::string& reason) {
      Record record{.time = get_time_ns(),
                    .kind = RecordKind::recovery,
                    .reason = reason,
                    .operation = operation,
                    .object = object};
      if (!journal.append(record))
        throw Error("audit.journal has no room to record the recovery", "Move that file aside, and run this again");
    };
    for (const auto& [file, problem] : result_.problems) append("damage", file, problem);
    for (const std::string& action : result_.actions) append("repair", "", action);
    for (const std::string& loss : result_.losses) append("accept-loss", "", loss);
  }

  const std::string& directory_;
  const std::string& staging_;
  const StoreStatus& status_;
  MaintenanceResult& result_;
  AuditSalvage audit_;
};

}  // namespace

void stage_recovery(const std::string& directory, const std::string& staging, const StoreStatus& status,
                    MaintenanceResult& result) {
  Recovery(directory, staging, status, result).stage();
}

}  // namespace papc
