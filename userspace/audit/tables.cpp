#include "audit/tables.h"

#include "base/error.h"
#include "storage/store_files.h"

namespace papc {
namespace {

constexpr const char* schema = R"(
  CREATE TABLE records (id INTEGER PRIMARY KEY, body BLOB NOT NULL, hash TEXT NOT NULL);
  CREATE TABLE summaries (
    block INTEGER PRIMARY KEY, earliest INTEGER NOT NULL, latest INTEGER NOT NULL, bits BLOB NOT NULL);
  CREATE TABLE latest (key BLOB PRIMARY KEY, id INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE extent (
    floor_id INTEGER NOT NULL, floor_hash TEXT NOT NULL, floor_seal TEXT NOT NULL,
    head_id INTEGER NOT NULL, head_hash TEXT NOT NULL, journal_position INTEGER NOT NULL);
  INSERT INTO extent VALUES (0, '', '', 0, '', 0);
)";

}  // namespace

Database open_audit(const std::string& directory) {
  return {get_path(directory, StoreFile::audit), database_format, schema};
}

Extent read_extent(Database& database) {
  Statement row = database.prepare("SELECT * FROM extent");
  if (!row.step())
    throw Error("the audit's database has lost its extent", "Stop the daemon, and run `sudo papc state check`");
  return {
      {row.integer(0), row.text(1)}, row.text(2), {row.integer(3), row.text(4)}, static_cast<uint64_t>(row.integer(5))};
}

Summary read_summary(Database& database, int64_t block) {
  Statement row = database.prepare("SELECT earliest, latest, bits FROM summaries WHERE block = ?");
  if (!row.with(block).step() || row.bytes(2).size() != Summary::size) return {};
  return {row.integer(0), row.integer(1), row.text(2)};
}

std::string conversation_key(const Record& record) {
  return "c" + std::to_string(record.uid) + "/" + record.conversation;
}

std::string object_key(std::string_view object) { return std::string("o").append(object); }

}  // namespace papc
