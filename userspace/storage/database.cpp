#include "storage/database.h"

#include <spdlog/spdlog.h>
#include <sqlite3.h>

#include "base/error.h"

namespace papc {
namespace {

void require(int result, sqlite3* connection) {
  if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
  const char* file = sqlite3_db_filename(connection, "main");
  const std::string detail = sqlite3_errmsg(connection);
  const std::string cause = std::string("the store's ") + (file != nullptr ? file : "file") + " failed: " + detail;
  // The SQL is fixed, so SQLITE_ERROR means that the schema is not as expected.
  if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR)
    throw CorruptDatabase(cause, detail);
  throw Error(cause);
}

void call_sql_function(sqlite3_context* context, int argument_count, sqlite3_value** values) {
  std::vector<std::string_view> arguments;
  for (sqlite3_value* value : std::span(values, argument_count)) {
    const auto* start = static_cast<const char*>(sqlite3_value_blob(value));
    arguments.emplace_back(start, sqlite3_value_bytes(value));
  }
  sqlite3_result_int64(context, reinterpret_cast<Database::Function>(sqlite3_user_data(context))(arguments));
}

// A WAL hook replaces SQLite's automatic checkpoint, so this also does that.
int call_commit_hook(void* hook, sqlite3* connection, const char* database_name, int log_page_count) {
  constexpr int checkpoint_page_count = 1000;
  try {
    (*static_cast<std::move_only_function<void()>*>(hook))();
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
  }
  if (log_page_count >= checkpoint_page_count) sqlite3_wal_checkpoint(connection, database_name);
  return SQLITE_OK;
}

}  // namespace

Statement::Statement(sqlite3_stmt* statement) : statement_(statement, sqlite3_finalize) {}

void Statement::reset() { sqlite3_reset(statement_.get()); }

void Statement::bind(int index, int64_t value) {
  require(sqlite3_bind_int64(statement_.get(), index, value), sqlite3_db_handle(statement_.get()));
}

void Statement::bind(int index, std::string_view value) {
  require(sqlite3_bind_text(statement_.get(), index, value.empty() ? "" : value.data(), static_cast<int>(value.size()),
                            SQLITE_STATIC),
          sqlite3_db_handle(statement_.get()));
}

void Statement::bind(int index, Blob value) {
  require(sqlite3_bind_blob(statement_.get(), index, value.bytes.data(), static_cast<int>(value.bytes.size()),
                            SQLITE_STATIC),
          sqlite3_db_handle(statement_.get()));
}

Statement& Statement::bind_row(const std::vector<std::string>& values) {
  reset();
  for (int index = 0; const std::string& value : values) bind(++index, value);
  return *this;
}

bool Statement::step() {
  const int result = sqlite3_step(statement_.get());
  require(result, sqlite3_db_handle(statement_.get()));
  return result == SQLITE_ROW;
}

int64_t Statement::integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::string_view Statement::bytes(int column) const {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {start, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

size_t Statement::get_column_count() const { return sqlite3_column_count(statement_.get()); }

std::vector<std::string> Statement::read_row() const {
  std::vector<std::string> row(get_column_count());
  for (int column = 0; std::string& value : row) value = bytes(column++);
  return row;
}

Database::Database(const std::string& path, int open_flags) : connection_(nullptr, sqlite3_close_v2) {
  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(path.c_str(), &opened, open_flags | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  require(result, opened);
  sqlite3_busy_timeout(opened, 5000);  // a daemon that was just killed may not have let go yet
  execute("PRAGMA temp_store = MEMORY");
}

Database::Database(const std::string& path, int format, const char* schema)
    : Database(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) {
  execute("PRAGMA journal_mode = WAL");
  transaction([&] {
    const int64_t found = read_format();
    if (found > format)
      throw Error("the store's " + path + " was written by a later papc", "Upgrade papc, or choose another --state");
    if (found == 0) execute(schema);
    if (found < format) execute("PRAGMA user_version = " + std::to_string(format));
  });
}

Database Database::open_read_only(const std::string& path) {
  // SQLITE_OPEN_READONLY could not roll back the journal of an interrupted creation.
  Database database(path, SQLITE_OPEN_READWRITE);
  sqlite3* connection = database.connection_.get();
  require(sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr), connection);
  database.execute("PRAGMA query_only = ON");
  return database;
}

int64_t Database::read_format() {
  Statement version = prepare("PRAGMA user_version");
  version.step();
  return version.integer(0);
}

void Database::define_function(const char* name, Function function) {
  require(sqlite3_create_function(connection_.get(), name, -1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                  reinterpret_cast<void*>(function), call_sql_function, nullptr, nullptr),
          connection_.get());
}

void Database::set_commit_hook(std::move_only_function<void()> hook) {
  commit_hook_ = std::make_unique<std::move_only_function<void()>>(std::move(hook));
  sqlite3_wal_hook(connection_.get(), call_commit_hook, commit_hook_.get());
}

void Database::execute(const std::string& sql) {
  require(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr), connection_.get());
}

void Database::roll_back() { sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

Statement Database::prepare(std::string_view sql) {
  sqlite3_stmt* statement = nullptr;
  require(sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr),
          connection_.get());
  return Statement(statement);
}

}  // namespace papc
