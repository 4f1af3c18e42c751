#include "audit/inspection.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "audit/chain.h"
#include "audit/journal.h"
#include "audit/verifier.h"
#include "storage/checksums.h"

namespace papc {
namespace {

constexpr uintmax_t max_bytes_read_at_startup = 64 << 20;
constexpr const char* foreign_problem = "belongs to another state directory, or predates a recovery";

class StoreInspector {
 public:
  StoreInspector(std::string directory, InspectionDepth depth) : directory_(std::move(directory)), depth_(depth) {}

  StoreStatus inspect(bool was_initialized) {
    for (size_t index = 0; index < store_file_names.size(); ++index) inspect_size(static_cast<StoreFile>(index));
    for (const StoreFile file : store_databases) inspect_database(file);
    inspect_manifest();
    if (!was_initialized && is_unused()) return {};
    if (expects_manifest_) compare_databases();
    for (const StoreFile file : store_keys) compare_key(file);
    if (!status_[StoreFile::audit].is_damaged() && !status_[StoreFile::audit_key].is_damaged()) inspect_records();
    return status_;
  }

 private:
  void mark_absent(StoreFile file, std::string problem) {
    status_[file] = {.problem = std::move(problem), .is_absent = true};
  }

  void inspect_size(StoreFile file) {
    const std::string path = get_path(directory_, file);
    const auto type = std::filesystem::symlink_status(path).type();
    if (type == std::filesystem::file_type::not_found) return mark_absent(file, "is missing");
    if (type != std::filesystem::file_type::regular) return mark_absent(file, "is not a regular file");
    const uintmax_t size = std::filesystem::file_size(path);
    if (size == 0) return mark_absent(file, "is empty");
    const uintmax_t expected_size = file == StoreFile::journal                ? Journal::capacity
                                    : std::ranges::contains(store_keys, file) ? KeyedHash::key_size
                                                                              : size;
    if (size != expected_size) status_[file].problem = fmt::format("has {} bytes, expected {}", size, expected_size);
  }

  void inspect_database(StoreFile file) {
    FileStatus& status = status_[file];
    if (status.is_absent) return;
    try {
      Database database = Database::open_read_only(get_path(directory_, file));
      const int64_t format = database.read_format();
      if (format == 0) return mark_absent(file, "has no tables");
      if (format > database_format) {
        status.problem = fmt::format("has format {}, and this papc reads up to {}", format, database_format);
        status_.has_newer_format = true;
        return;
      }
      if (has_checksums(database)) status.entry = read_manifest_entry(database);
      inspect_tables(file, database);
    } catch (const CorruptDatabase& error) {
      status.problem = "is corrupt: " + error.detail();
    }
  }

  void inspect_tables(StoreFile file, Database& database) {
    FileStatus& status = status_[file];
    const bool skips_scan = depth_ == InspectionDepth::startup && file != StoreFile::labels &&
                            std::filesystem::file_size(get_path(directory_, file)) > max_bytes_read_at_startup;
    status.has_rows = skips_scan;
    if (skips_scan && file == StoreFile::vault) return;
    for (const TrackedTable& table : list_tracked_tables(file)) {
      try {
        const char* data_table = file == StoreFile::audit ? "records" : table.name;
        if (status.entry && !verify_checksum(database, table))
          status.problem = fmt::format("is corrupt: the table {} does not match its checksum", table.name);
        else if (status.entry)
          status.verified_tables.insert(table.name);
        status.has_rows |= database.prepare(fmt::format("SELECT 1 FROM {}", data_table)).step();
      } catch (const CorruptDatabase& error) {
        status.problem = "is corrupt: " + error.detail();
      }
    }
    if (skips_scan) return;
    Statement result = database.prepare("PRAGMA integrity_check(1)");
    if (!result.step() || result.bytes(0) != "ok") status.problem = "is corrupt: it fails SQLite's integrity check";
    if (status.entry || status.is_damaged()) return;
    for (const TrackedTable& table : list_tracked_tables(file)) status.verified_tables.insert(table.name);
  }

  void inspect_manifest() {
    FileStatus& status = status_[StoreFile::manifest];
    const std::string path = get_path(directory_, StoreFile::manifest);
    if (!std::filesystem::exists(std::filesystem::symlink_status(path))) {
      expects_manifest_ =
          !std::filesystem::exists(directory_ + "/" + pending_manifest_name) &&
          std::ranges::any_of(store_databases, [&](StoreFile file) { return status_[file].entry.has_value(); });
      if (!expects_manifest_) status.problem.clear();
    }
    if (status.is_absent) return;
    const auto manifest = parse_manifest(read_file(path));
    if (!manifest) {
      const bool is_newer = manifest.error() == ManifestError::newer_format;
      status.problem = is_newer ? "has a format that this papc does not read" : "is corrupt";
      status_.has_newer_format |= is_newer;
    } else if (count_databases(manifest->at(StoreFile::labels).identity) == 0 &&
               count_databases(find_commonest_store_id()) == std::ssize(store_databases)) {
      status.problem = foreign_problem;
    } else {
      status_.manifest = *manifest;
    }
  }

  bool is_unused() const {
    return !expects_manifest_ && std::ranges::all_of(store_databases, [&](StoreFile file) {
      const FileStatus& status = status_[file];
      return status.is_absent || (!status.is_damaged() && !status.has_rows);
    });
  }

  ptrdiff_t count_databases(const std::string& store_id) const {
    return std::ranges::count_if(store_databases, [&](StoreFile file) {
      const auto& entry = status_[file].entry;
      return entry && entry->identity == store_id;
    });
  }

  std::string find_commonest_store_id() const {
    std::string commonest;
    for (const StoreFile file : store_databases) {
      const auto& entry = status_[file].entry;
      if (entry && count_databases(entry->identity) > count_databases(commonest)) commonest = entry->identity;
    }
    return commonest;
  }

  void compare_databases() {
    const auto& manifest = status_.manifest;
    const std::string store_id = manifest ? manifest->at(StoreFile::labels).identity : find_commonest_store_id();
    for (const StoreFile file : store_databases) {
      FileStatus& status = status_[file];
      const auto& entry = status.entry;
      if (entry && entry->identity != store_id) {
        status.problem = foreign_problem;
        status.is_foreign = true;
      } else if (!manifest || status.is_damaged()) {
        continue;
      } else if (!entry || entry->generation < manifest->at(file).generation) {
        status.problem = fmt::format("lacks committed changes: it is an older copy, or {}-wal was deleted or truncated",
                                     get_name(file));
      }
    }
  }

  void compare_key(StoreFile file) {
    if (!status_.manifest || status_[file].is_damaged()) return;
    if (read_key_fingerprint(get_path(directory_, file)) != status_.manifest->at(file).identity)
      status_[file].problem = "is corrupt, or belongs to another state directory";
  }

  void inspect_records() {
    try {
      if (!status_.manifest && !verify_audit_key())
        status_[StoreFile::audit_key].problem = "is not the key of the records in audit.db";
      else if (depth_ == InspectionDepth::full)
        verify_chain();
    } catch (const CorruptDatabase& error) {
      status_[StoreFile::audit].problem = "is corrupt: " + error.detail();
    }
  }

  // Any of the last records will do, so that one changed record is not blamed on the key.
  bool verify_audit_key() {
    Database database = Database::open_read_only(get_path(directory_, StoreFile::audit));
    Statement rows = database.prepare(
        "SELECT previous.hash, next.body, next.hash FROM records next JOIN records previous ON previous.id = next.id - "
        "1 "
        "ORDER BY next.id DESC LIMIT 8");
    Chain chain(directory_);
    bool has_records = false;
    for (; rows.step(); has_records = true) {
      if (chain.next(rows.bytes(0), rows.bytes(1)) == rows.bytes(2)) return true;
    }
    return !has_records;
  }

  void verify_chain() {
    AuditReader reader(directory_);
    Verifier verifier({});
    while (verifier.step(reader)) {
    }
    const auto& faults = verifier.result().faults;
    if (!faults.empty()) status_[StoreFile::audit].problem = "fails verification: " + faults.front();
  }

  std::string directory_;
  InspectionDepth depth_;
  StoreStatus status_;
  bool expects_manifest_ = true;
};

}  // namespace

bool StoreStatus::is_damaged() const { return std::ranges::any_of(files, &FileStatus::is_damaged); }

StoreStatus inspect_store(const std::string& directory, bool was_initialized, InspectionDepth depth) {
  return StoreInspector(directory, depth).inspect(was_initialized);
}

std::string read_key_fingerprint(const std::string& path) { return KeyedHash(path)("key fingerprint"); }

}  // namespace papc
