// A text with each character in its common form and each run of white space as one space, and the way back from it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "matching/span.h"

namespace papc::match {

enum class Syntax {
  plain,    // any bytes
  json,     // valid JSON. Escapes are read, and a line feed, which nothing else folds to, parts the tokens
  escaped,  // text that is already folded, but may hold a further level of escapes
};

// The source must outlive it. The folded text is valid UTF-8, whatever the source holds.
class Folded {
 public:
  // Once it is finished, this many NULs follow the text.
  static constexpr size_t padding = 128;

  explicit Folded(Syntax syntax) : syntax_(syntax) {}
  Folded(std::string_view source, Syntax syntax) : Folded(syntax) { finish(source); }

  // For a source that is still arriving. Each call has all of it so far, which may have moved.
  void advance(std::string_view source);
  void finish(std::string_view source);
  // Starts on another source, and keeps the memory.
  void restart();

  std::string_view text() const { return {buffer_.data(), cursor_.written}; }
  // Where a span of text(), which is not empty, was written. Cheapest when the spans come in order.
  Span source_of(Span span) const;
  // Whether the space at `index` stands for a line break, a tab or several spaces.
  bool is_wide_gap(size_t index) const;

 private:
  // All that is needed to resume folding.
  struct Cursor {
    size_t read = 0;
    size_t written = 0;
    bool after_gap = true;     // a space or a line feed
    bool after_break = false;  // a line feed
    bool in_string = false;
  };

  struct Pieces;

  void fold_until(size_t stop);
  template <Syntax syntax, typename Set>
  void fold_stretch(Set set, size_t stop);
  template <Syntax syntax, typename Set>
  size_t fold_chunk(Set set, const char* input, size_t most, Cursor& cursor, Pieces& pieces) const;
  void step_until(Cursor& cursor, size_t stop);
  void step(Cursor& cursor, char* output) const;
  Span source_of_byte(size_t index) const;

  std::string_view source_;
  Syntax syntax_;
  Buffer buffer_;
  Cursor cursor_;
  // Matches are rare, so the way back is refolding from a checkpoint, not a table with a row for each byte.
  std::vector<Cursor> checkpoints_;
  mutable Cursor recent_;
};

// A policy's own text, folded, with no space at either end.
std::string fold(std::string_view text);

}  // namespace papc::match
