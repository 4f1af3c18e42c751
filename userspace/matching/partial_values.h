// Finds where an unfinished folded text may end inside a value.
//
// Whoever controls a stream can observe whether its end is held back. An exact prefix test would therefore reveal a
// value one character at a time. This test compares only the first three characters (the head), and of the others only
// the class: space, alphanumeric or other (the shape).
#pragma once

#include <bitset>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "matching/spellings.h"

namespace papc::match {

class PartialValues {
 public:
  static constexpr size_t head_length = 3;

  void add_spelling(const Spelling& spelling);
  // All of the folded `value` is one number.
  void add_number(std::string_view value);
  // Call after the last addition.
  void seal();

  // The first index at or after `from` where further text could complete, extend or cancel a match, or text.size().
  size_t find_start(std::string_view text, size_t from) const;

 private:
  size_t find_spelling_start(std::string_view text, size_t from) const;
  size_t find_number_start(std::string_view text, size_t from) const;
  bool is_partial_number(std::string_view suffix) const;

  std::vector<std::pair<std::string, std::string>> spellings_;  // sorted pairs of head and shape
  std::bitset<1 << 16> first_byte_pairs_;
  size_t max_spelling_size_ = 0;
  std::set<std::string, std::less<>> number_heads_;
  size_t max_number_size_ = 0;
};

}  // namespace papc::match
