// Finds where long literals may be, looking at only every fourth place in a text. With a thousand of them, that is
// several times as fast as Vectorscan, which has to look at each.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "matching/bit_filter.h"
#include "matching/span.h"

namespace papc::match {

class Anchors {
 public:
  // A literal is known by this many of its bytes, so it must have as many.
  static constexpr size_t anchor_size = 9;
  // A literal that is found ends at most this far past the range.
  static constexpr size_t reach = 40;
  using Found = std::function<void(unsigned index, size_t end)>;

  Anchors() = default;
  explicit Anchors(std::span<const std::string_view> literals);

  // Gives the end of each literal that is there, in any letter case, and of some that are not. Ranges that adjoin give
  // none twice. The 72 bytes after `range` can be read.
  void scan(const char* text, Span range, const Found& found) const;

 private:
  struct Anchor {
    uint64_t key;
    unsigned index;
    unsigned rest;  // from its start to the literal's end
  };

  void look_around(const char* text, size_t sample, const Found& found) const;

  std::vector<Anchor> anchors_;  // by key
  BitFilter keys_;
  BitFilter samples_;
};

}  // namespace papc::match
