// Numbers in folded text. They are read and looked up, since where one ends depends on how it is grouped.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "matching/bit_filter.h"
#include "matching/database.h"
#include "matching/folded.h"

namespace papc::match {

struct Number {
  Span span;
  size_t whole_end = 0;  // where the fraction's mark is, if there is one
  char separator = 0;    // between the groups, if there are any
};

// The number whose first digit is at `begin`.
Number read_number(std::string_view text, size_t begin);
// The digits of its whole part, then any fraction after a '.', without trailing zeros.
std::string canonical(std::string_view text, const Number& number);

class NumberSet {
 public:
  // False, and adds nothing, unless all of the folded `value` is one number.
  bool add(std::string_view value, unsigned id);
  // Comes after the last add().
  void seal();

  // Lists the places in `range` whose next digits begin one of the numbers. The 64 bytes after `range` can be read.
  void sift(const char* text, Span range, std::vector<size_t>& starts) const;
  // `starts` are what sift() gave for all of the text.
  void find(const Folded& folded, std::span<const size_t> starts, std::vector<Match>& matches) const;

 private:
  size_t read(const Folded& folded, size_t at, std::vector<Match>& matches) const;
  void look_up(std::string_view text, const Number& number, std::vector<Match>& matches) const;

  std::unordered_map<std::string, std::vector<unsigned>> ids_;
  size_t shortest_ = std::string::npos;
  BitFilter heads_;  // the first digits of each
  size_t head_size_ = sizeof(uint64_t);
};

}  // namespace papc::match
