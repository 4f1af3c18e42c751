// Finds where an unfinished folded text may end inside a match of a pattern. Vectorscan has no partial matching, so
// this uses PCRE2's, with a linear bound on its work.
#pragma once

#include <bitset>
#include <memory>
#include <string_view>

#include "matching/database.h"

struct pcre2_real_code_8;

namespace papc::match {

class PartialPattern {
 public:
  PartialPattern(const Pattern& pattern, size_t max_width);

  // The first index at or after `from` where further text could complete, extend or cancel a match, or text.size().
  // If PCRE2 rejects the pattern or reaches the bound, the index may be lower than necessary.
  size_t find_start(std::string_view text, size_t from) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
  size_t max_width_;
  std::bitset<256> consumable_bytes_;
};

}  // namespace papc::match
