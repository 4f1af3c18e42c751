// SQLite, behind owning types. Every failure throws.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

struct sqlite3;
struct sqlite3_stmt;

namespace papc {

// The file's content is invalid. Other failures, such as a full disk, throw a plain Error.
class CorruptDatabase : public Error {
 public:
  CorruptDatabase(const std::string& cause, std::string detail)
      : Error(cause, "Stop the daemon, and run `sudo papc state check`"), detail_(std::move(detail)) {}

  const std::string& detail() const { return detail_; }

 private:
  std::string detail_;  // SQLite's message
};

struct Blob {
  std::string_view bytes;
};

class Statement {
 public:
  // Starts over with these parameters. Texts must outlive the steps.
  template <typename... Values>
  Statement& with(const Values&... values) {
    reset();
    int index = 0;
    (bind(++index, values), ...);
    return *this;
  }
  // As with(), for a number of parameters that is known only at run time.
  Statement& bind_row(const std::vector<std::string>& values);
  // False after the last row.
  bool step();
  int64_t integer(int column) const;
  std::string text(int column) const { return std::string(bytes(column)); }
  // Good until the next step.
  std::string_view bytes(int column) const;
  size_t get_column_count() const;
  std::vector<std::string> read_row() const;
  void reset();

 private:
  friend class Database;
  explicit Statement(sqlite3_stmt* statement);
  void bind(int index, int64_t value);
  void bind(int index, std::string_view value);
  void bind(int index, Blob value);

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

class Database {
 public:
  using Function = int64_t (*)(std::span<const std::string_view> arguments);

  // Creates the file with `schema` if it is new, and refuses one of a later format.
  Database(const std::string& path, int format, const char* schema);
  // Also leaves the write-ahead log as it is on closing.
  static Database open_read_only(const std::string& path);

  int64_t read_format();
  void define_function(const char* name, Function function);
  // `hook` runs after each commit that changes the database. It may read, and an exception from it is logged.
  void set_commit_hook(std::move_only_function<void()> hook);

  void execute(const std::string& sql);
  Statement prepare(std::string_view sql);

  template <typename Work>
  void transaction(Work work) {
    run("BEGIN IMMEDIATE", work);
  }
  // Reads one state of the database, and holds up no writer.
  template <typename Work>
  void snapshot(Work work) {
    run("BEGIN", work);
  }

 private:
  Database(const std::string& path, int open_flags);

  template <typename Work>
  void run(const char* begin, Work& work) {
    execute(begin);
    try {
      work();
      execute("COMMIT");
    } catch (...) {
      roll_back();
      throw;
    }
  }
  void roll_back();

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::unique_ptr<std::move_only_function<void()>> commit_hook_;
};

}  // namespace papc
