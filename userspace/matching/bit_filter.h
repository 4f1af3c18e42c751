// A set of numbers that may hold a few more than were added, and answers in a few instructions.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace papc::match {

class BitFilter {
 public:
  // Only the lowest `bytes` of each key count. Up to 250,000 keys, at most one stranger in 64 passes.
  explicit BitFilter(size_t keys = 0, size_t bytes = 8)
      : words_(std::bit_ceil(std::clamp<size_t>(keys, 512, 1 << 18))),
        factor_(uint64_t{0x9e37'79b9'7f4a'7c15} << (64 - 8 * bytes)),
        shift_(64 - std::countr_zero(words_.size())) {}

  void add(uint64_t key) { words_[key * factor_ >> shift_] |= uint64_t{1} << bit_of(key * factor_); }

  // A copy of what a test needs, which a loop can keep in registers.
  auto tester() const {
    return [words = words_.data(), factor = factor_, shift = shift_](uint64_t key) -> uint64_t {
      return words[key * factor >> shift] >> bit_of(key * factor) & 1;
    };
  }

 private:
  static unsigned bit_of(uint64_t hash) { return hash >> 40 & 63; }

  std::vector<uint64_t> words_;
  uint64_t factor_;
  int shift_;
};

}  // namespace papc::match
