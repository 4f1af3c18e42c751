#include "storage/checksums.h"

#include <fmt/core.h>
#include <zlib.h>

#include <filesystem>

namespace papc {
namespace {

constexpr const char* manifest_entry_query = "SELECT max(store_id), sum(change_count), sum(key_sum) FROM checksums";

ManifestEntry query_manifest_entry(Statement& query) {
  query.step();
  ManifestEntry entry{query.text(0), query.integer(1), query.integer(2)};
  query.reset();
  return entry;
}

// SQL for the checksum of all columns of `row`.
std::string format_row_checksum(Database& database, const TrackedTable& table, std::string_view row) {
  std::string expression = "checksum(''";
  Statement columns = database.prepare(fmt::format("PRAGMA table_info({})", table.name));
  while (columns.step()) expression += fmt::format(", {}.[{}]", row, columns.bytes(1));
  return expression + ")";
}

std::string format_key_expression(const TrackedTable& table, std::string_view row) {
  return fmt::format(fmt::runtime(table.key_expression), row);
}

// SQL for the table's row_sum and key_sum.
std::string format_sums(Database& database, const TrackedTable& table) {
  return fmt::format("coalesce(sum({}), 0), coalesce(sum({}), 0) FROM {}",
                     format_row_checksum(database, table, table.name), format_key_expression(table, table.name),
                     table.name);
}

void create_triggers(Database& database, const TrackedTable& table) {
  const auto format_update = [&](char sign, std::string_view row) {
    return fmt::format(
        "UPDATE checksums SET change_count = change_count + 1, row_sum = row_sum {0} {1}, key_sum = key_sum {0} {2} "
        "WHERE name = '{3}';",
        sign, format_row_checksum(database, table, row), format_key_expression(table, row), table.name);
  };
  database.execute(
      fmt::format("CREATE TEMP TRIGGER {0}_insert AFTER INSERT ON {0} BEGIN {1} END;"
                  "CREATE TEMP TRIGGER {0}_delete AFTER DELETE ON {0} BEGIN {2} END;"
                  "CREATE TEMP TRIGGER {0}_update AFTER UPDATE ON {0} BEGIN {2} {1} END;",
                  table.name, format_update('+', "NEW"), format_update('-', "OLD")));
}

}  // namespace

std::span<const TrackedTable> list_tracked_tables(StoreFile file) {
  static constexpr std::array<TrackedTable, 2> labels{
      {{"labels", "checksum('labels', {0}.uid, {0}.conversation, {0}.owner)"},
       {"terms", "checksum('terms', {0}.uid, {0}.conversation, {0}.owner)"}}};
  static constexpr std::array<TrackedTable, 4> vault{{{"quarantine"},
                                                      {"letters"},
                                                      {"substitutions"},
                                                      {"redactions", "checksum({0}.uid, {0}.conversation, {0}.path)"}}};
  // The hash chain covers the records.
  static constexpr std::array<TrackedTable, 1> audit{{{"extent", "{0}.head_id"}}};
  if (file == StoreFile::labels) return labels;
  if (file == StoreFile::vault) return vault;
  return audit;
}

int64_t compute_checksum(std::span<const std::string_view> values) {
  uint32_t crc = 0;
  for (const std::string_view value : values) {
    if (!value.empty()) crc = crc32_z(crc, reinterpret_cast<const Bytef*>(value.data()), value.size());
    // CRC-32 is linear, so without this mixing two rows that exchange a value could keep their sum.
    crc = (crc + value.size() + 1) * 0x9e3779b1U;
    crc ^= crc >> 16;
  }
  return crc;
}

bool has_checksums(Database& database) {
  return database.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'checksums'").step();
}

void create_checksums(Database& database, StoreFile file, const std::string& store_id) {
  database.define_function("checksum", compute_checksum);
  database.execute("PRAGMA synchronous = FULL");
  database.transaction([&] {
    database.execute(R"(
      DROP TABLE IF EXISTS checksums;
      CREATE TABLE checksums (
        name TEXT PRIMARY KEY, store_id TEXT NOT NULL, change_count INTEGER NOT NULL, row_sum INTEGER NOT NULL,
        key_sum INTEGER NOT NULL) WITHOUT ROWID)");
    for (const TrackedTable& table : list_tracked_tables(file)) {
      database.prepare("INSERT INTO checksums SELECT ?, ?, 0, " + format_sums(database, table))
          .with(table.name, store_id)
          .step();
    }
  });
}

bool verify_checksum(Database& database, const TrackedTable& table) {
  database.define_function("checksum", compute_checksum);
  return database
      .prepare("SELECT 1 FROM checksums WHERE name = ? AND (row_sum, key_sum) = (SELECT " +
               format_sums(database, table) + ")")
      .with(table.name)
      .step();
}

ManifestEntry read_manifest_entry(Database& database) {
  Statement query = database.prepare(manifest_entry_query);
  return query_manifest_entry(query);
}

void track_changes(Database& database, const std::string& directory, StoreFile file) {
  if (!std::filesystem::exists(get_path(directory, StoreFile::manifest))) return;
  database.define_function("checksum", compute_checksum);
  // Without this, the rows that REPLACE deletes fire no trigger.
  database.execute("PRAGMA recursive_triggers = ON");
  for (const TrackedTable& table : list_tracked_tables(file)) create_triggers(database, table);
  database.set_commit_hook(
      [writer = ManifestWriter(directory, file), query = database.prepare(manifest_entry_query)] mutable {
        writer.write_entry(query_manifest_entry(query));
      });
}

}  // namespace papc
