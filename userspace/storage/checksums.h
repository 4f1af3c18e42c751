// Each database has a table `checksums`, with a change count and sums of row checksums for each tracked table. Triggers
// update it in the transaction that changes the row. It detects damage that leaves SQLite's own structure valid.
#pragma once

#include <span>

#include "storage/database.h"
#include "storage/manifest.h"

namespace papc {

struct TrackedTable {
  const char* name;
  // SQL over the row `{0}`, summed into the manifest's key_sum. It covers the keys of rows that restrict a
  // conversation, so that recovery can prove that it has found them all. For the audit it is the last record's id.
  const char* key_expression = "0";
};

std::span<const TrackedTable> list_tracked_tables(StoreFile file);

// The same as checksum() in SQL, where an integer counts as its decimal text.
int64_t compute_checksum(std::span<const std::string_view> values);

bool has_checksums(Database& database);
// Creates or replaces the table from the present rows.
void create_checksums(Database& database, StoreFile file, const std::string& store_id);
bool verify_checksum(Database& database, const TrackedTable& table);
ManifestEntry read_manifest_entry(Database& database);

// Has each later commit on this connection update the checksums, and then the manifest. Does nothing in a directory
// with no manifest: creating the manifest also creates the checksums.
void track_changes(Database& database, const std::string& directory, StoreFile file);

}  // namespace papc
