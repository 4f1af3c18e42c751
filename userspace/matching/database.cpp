#include "matching/database.h"

#include <fmt/format.h>
#include <hs.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <numeric>

#include "base/error.h"
#include "matching/characters.h"

namespace papc::match {
namespace {

// Vectorscan's messages give a position, and never quote the expression.
[[noreturn]] void refuse(hs_compile_error_t* error) {
  std::string cause = error ? error->message : "out of memory";
  hs_free_compile_error(error);
  if (cause.ends_with('.')) cause.pop_back();
  throw Error("the pattern cannot be used: " + cause,
              "Use PCRE syntax with no look-around, back-references or long counted repeats");
}

hs_expr_info_t get_expression_info(const std::string& expression, unsigned flags) {
  hs_expr_info_t* info = nullptr;
  hs_compile_error_t* error = nullptr;
  if (hs_expression_info(expression.c_str(), flags, &info, &error) != HS_SUCCESS) refuse(error);
  const std::unique_ptr<hs_expr_info_t, void (*)(void*)> owned(info, std::free);
  if (info->min_width == 0) throw Error("the pattern matches the empty text", "Make it need at least one character");
  return *info;
}

int stop_scanning(unsigned /*id*/, unsigned long long /*begin*/, unsigned long long /*end*/, unsigned /*flags*/,
                  void* matched) {
  *static_cast<bool*>(matched) = true;
  return 1;
}

}  // namespace

// The text is folded, so the characters that a pattern spells out must be. A class's ranges would not survive it.
std::string fold_pattern(std::string_view pattern) {
  if (pattern.contains('\0')) throw Error("the pattern holds a NUL character", "Remove it");
  std::string folded;
  bool in_class = false;
  bool escaped = false;
  while (!pattern.empty()) {
    const auto [code, size] = read_utf8(pattern);
    if (code < 0x80 || in_class || escaped) {
      folded.append(pattern.substr(0, size));
    } else {
      const Form& form = Forms::of(code);
      folded += fmt::format("(?:\\Q{}\\E)", std::string_view(form.bytes.data(), form.size));
    }
    if (!escaped && (code == '[' || code == ']')) in_class = code == '[';
    escaped = !escaped && code == '\\';
    pattern.remove_prefix(size);
  }
  return folded;
}

void Database::Free::operator()(hs_database* database) const { hs_free_database(database); }
void Database::Free::operator()(hs_scratch* scratch) const { hs_free_scratch(scratch); }

// Each scan needs scratch space to itself.
class Database::Loan {
 public:
  explicit Loan(const Database& database) : database_(database) {
    const std::lock_guard lock(database.mutex_);
    if (!database.idle_.empty()) {
      scratch_ = std::move(database.idle_.back());
      database.idle_.pop_back();
    } else if (hs_scratch_t* copy = nullptr; hs_clone_scratch(database.model_.get(), &copy) == HS_SUCCESS) {
      scratch_.reset(copy);
    } else {
      throw std::bad_alloc();
    }
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    const std::lock_guard lock(database_.mutex_);
    database_.idle_.push_back(std::move(scratch_));
  }

  hs_scratch_t* get() const { return scratch_.get(); }

 private:
  const Database& database_;
  Scratch scratch_;
};

Database::Database(std::span<const std::string_view> literals) {
  if (literals.empty()) return;
  std::vector<const char*> texts;
  std::vector<size_t> sizes;
  for (const auto literal : literals) {
    texts.push_back(literal.data());
    sizes.push_back(literal.size());
  }
  const std::vector<unsigned> flags(literals.size(), HS_FLAG_CASELESS);
  std::vector<unsigned> ids(literals.size());
  std::iota(ids.begin(), ids.end(), 0);
  hs_database_t* database = nullptr;
  hs_compile_error_t* error = nullptr;
  if (hs_compile_lit_multi(texts.data(), flags.data(), ids.data(), sizes.data(), ids.size(), HS_MODE_BLOCK, nullptr,
                           &database, &error) != HS_SUCCESS) {
    hs_free_compile_error(error);
    throw Error("the items' values cannot be compiled", "Register fewer of them, or use patterns");
  }
  adopt(database, database_);
}

Database::Database(std::span<const Pattern> patterns, bool can_watch) {
  if (patterns.empty()) return;
  std::vector<std::string> expressions;
  expressions.reserve(patterns.size());  // `texts` points into them
  std::vector<const char*> texts;
  std::vector<unsigned> flags;
  std::vector<unsigned> ids;
  for (const Pattern& pattern : patterns) {
    texts.push_back(expressions.emplace_back(fold_pattern(pattern.text)).c_str());
    flags.push_back(HS_FLAG_UTF8 | HS_FLAG_MULTILINE | HS_FLAG_SOM_LEFTMOST |
                    (pattern.caseless ? HS_FLAG_CASELESS : 0));
    ids.push_back(pattern.id);
    const hs_expr_info_t info = get_expression_info(expressions.back(), flags.back());
    max_widths_.push_back(info.max_width);
    widest_ = std::max(widest_,
                       info.max_width == UINT_MAX ? std::max<size_t>(info.min_width, unbounded_width) : info.max_width);
  }
  hs_database_t* database = nullptr;
  hs_compile_error_t* error = nullptr;
  if (hs_compile_multi(texts.data(), flags.data(), ids.data(), ids.size(), HS_MODE_BLOCK, nullptr, &database, &error) !=
      HS_SUCCESS) {
    refuse(error);
  }
  adopt(database, database_);
  if (!can_watch) return;
  for (unsigned& flag : flags) flag &= ~HS_FLAG_SOM_LEFTMOST;
  if (hs_compile_multi(texts.data(), flags.data(), ids.data(), ids.size(), HS_MODE_STREAM, nullptr, &database,
                       &error) == HS_SUCCESS) {
    adopt(database, for_watching_);
  } else {
    hs_free_compile_error(error);
  }
}

void Database::adopt(hs_database* database, std::unique_ptr<hs_database, Free>& owner) {
  owner.reset(database);
  hs_scratch_t* scratch = model_.release();
  if (hs_alloc_scratch(database, &scratch) != HS_SUCCESS) throw Error("cannot allocate space to match text in");
  model_.reset(scratch);
}

void Database::run(std::string_view text, match_event_handler handler, void* context) const {
  if (text.size() > UINT_MAX ||
      hs_scan(database_.get(), text.data(), text.size(), 0, Loan(*this).get(), handler, context) != HS_SUCCESS) {
    throw Error(fmt::format("cannot scan a text of {} bytes", text.size()));
  }
}

void Database::Watch::Close::operator()(hs_stream* stream) const { hs_close_stream(stream, nullptr, nullptr, nullptr); }

Database::Watch::Watch(const Database& database) : database_(&database) {
  hs_stream_t* stream = nullptr;
  if (database.for_watching_ && hs_open_stream(database.for_watching_.get(), 0, &stream) == HS_SUCCESS)
    stream_.reset(stream);
}

void Database::Watch::feed(std::string_view piece) {
  if (!stream_ || piece.empty()) return;
  bool matched = false;
  if (piece.size() > UINT_MAX ||
      hs_scan_stream(stream_.get(), piece.data(), piece.size(), 0, Loan(*database_).get(), stop_scanning, &matched) !=
          HS_SUCCESS ||
      matched) {
    stream_.reset();
  }
}

bool Database::Watch::may_match() {
  if (!stream_) return true;
  const Loan scratch(*database_);
  bool matched = false;
  return hs_close_stream(stream_.release(), scratch.get(), stop_scanning, &matched) != HS_SUCCESS || matched;
}

}  // namespace papc::match
