// An owner for a Vectorscan database and its scratch space.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "matching/span.h"

struct hs_database;
struct hs_scratch;
struct hs_stream;

namespace papc::match {

struct Match {
  unsigned id = 0;
  Span span;
};

// A regular expression over folded text.
struct Pattern {
  std::string_view text;
  unsigned id = 0;
  bool caseless = false;
};

// `pattern` with its literal characters in their folded forms.
std::string fold_pattern(std::string_view pattern);

class Database {
 public:
  // Tells whether any pattern matches a text that comes in pieces, though not where. The database must outlive it.
  class Watch {
   public:
    explicit Watch(const Database& database);
    void feed(std::string_view piece);
    // The text has ended. True too if the patterns cannot be watched for.
    bool may_match();

   private:
    struct Close {
      void operator()(hs_stream* stream) const;
    };
    const Database* database_;
    std::unique_ptr<hs_stream, Close> stream_;  // null once there is no more to learn
  };

  // Caseless. A match has the literal's index for its id, and only its end is known.
  explicit Database(std::span<const std::string_view> literals);
  // Throws if a pattern is invalid, matches the empty text, or cannot be matched in linear time.
  explicit Database(std::span<const Pattern> patterns, bool can_watch = false);

  // Calls `found` for each place at which a match ends.
  template <typename Found>
  void scan(std::string_view text, Found found) const {
    if (!database_) return;
    const auto forward = [](unsigned id, Offset begin, Offset end, unsigned /*flags*/, void* context) {
      (*static_cast<Found*>(context))(Match{id, {begin, end}});
      return 0;
    };
    run(text, forward, &found);
  }

  // The most bytes that a pattern matches, counting one with no bound as `unbounded_width`.
  size_t widest() const { return widest_; }
  static constexpr size_t unbounded_width = 256;
  // For each pattern, the most bytes that it matches, or UINT_MAX if it has no bound.
  std::span<const size_t> max_widths() const { return max_widths_; }

 private:
  using Offset = unsigned long long;
  struct Free {
    void operator()(hs_database* database) const;
    void operator()(hs_scratch* scratch) const;
  };

  using Scratch = std::unique_ptr<hs_scratch, Free>;
  class Loan;

  void adopt(hs_database* database, std::unique_ptr<hs_database, Free>& owner);
  void run(std::string_view text, int (*handler)(unsigned, Offset, Offset, unsigned, void*), void* context) const;

  std::unique_ptr<hs_database, Free> database_;
  std::unique_ptr<hs_database, Free> for_watching_;
  Scratch model_;  // is only ever copied
  mutable std::mutex mutex_;
  mutable std::vector<Scratch> idle_;
  size_t widest_ = 0;
  std::vector<size_t> max_widths_;
};

}  // namespace papc::match
