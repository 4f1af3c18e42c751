// The literal texts that stand for one value, and what may not touch them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "matching/span.h"

namespace papc::match {

// What would make one end of a match part of something longer.
enum class Edge : unsigned char {
  open,    // nothing
  word,    // a letter or digit
  digits,  // a digit
  amount,  // a digit, or a further group of them
};

struct Spelling {
  std::string text;
  unsigned id = 0;
  Edge front = Edge::open;
  Edge back = Edge::open;

  bool is_at(std::string_view folded, Span span) const;
};

// The folded `value` itself, and with an amount or card number in it grouped in the other ways.
std::vector<Spelling> spellings_of(const std::string& value, unsigned id);

}  // namespace papc::match
