// Splits a byte stream into the lines of MCP's stdio transport.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "mcp/salvage.h"

namespace papc::mcp {

inline constexpr size_t max_message_bytes = size_t{128} << 20;
// This many bytes past the end of each line can be read, as the parser needs.
inline constexpr size_t line_padding = 64;

struct Line {
  std::string_view text;            // without its line end
  std::string_view wire;            // with it
  std::optional<Salvage> too_long;  // set in place of the text
};

class LineReader {
 public:
  explicit LineReader(size_t limit = max_message_bytes) : limit_(limit) {}

  // Where the next bytes go. Lines returned earlier are no longer valid.
  std::span<char> room();
  // Whether room() will move the bytes that have come.
  bool must_move() const { return start_ > 0 || is_full(); }
  void filled(size_t size) { end_ += size; }
  // The stream has ended, so what is left is a line.
  void finish();
  std::optional<Line> next();
  // Once next() has given none: the start of the line to come, unless that is too long.
  std::string_view unfinished() const { return {buffer_.data() + start_, end_ - start_}; }

  size_t get_capacity() const { return capacity_; }
  bool is_large() const { return capacity_ > small_capacity; }
  // Gives back the memory that a large message took. Lines returned earlier are no longer valid.
  void shrink();

 private:
  static constexpr size_t small_capacity = 65536;
  bool is_full() const { return capacity_ - end_ < small_capacity / 4; }
  void resize(size_t capacity);

  size_t limit_;
  Buffer buffer_;
  size_t capacity_ = 0;
  size_t start_ = 0;
  size_t scanned_ = 0;
  size_t end_ = 0;
  std::optional<Salvage> skipping_;
};

}  // namespace papc::mcp
