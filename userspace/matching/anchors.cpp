#include "matching/anchors.h"

#include <array>
#include <unordered_map>

#include "base/chunk.h"

namespace papc::match {
namespace {

// Wherever an anchor lies, one whole sample lies within it.
constexpr size_t stride = 4;
constexpr size_t sample_size = Anchors::anchor_size - stride + 1;
constexpr size_t anchor_choices = Anchors::reach - Anchors::anchor_size - stride;

uint64_t caseless_word(const char* bytes) { return chunk::word_at(bytes) | 0x2020'2020'2020'2020; }
uint64_t key_at(const char* bytes) { return caseless_word(bytes) * 0x1'0000'01b3 + (bytes[8] | 0x20); }

}  // namespace

// Values often share a start or an end, as addresses do, so each takes the anchor that the fewest others have taken.
Anchors::Anchors(std::span<const std::string_view> literals)
    : keys_(literals.size()), samples_(2 * literals.size() * stride, sample_size) {
  std::unordered_map<uint64_t, unsigned> taken(literals.size());
  anchors_.reserve(literals.size());
  for (const std::string_view literal : literals) {
    const char* best = nullptr;
    unsigned fewest = ~0U;
    for (size_t back = 0; fewest > 0 && back < anchor_choices && back + anchor_size <= literal.size(); ++back) {
      const char* start = literal.end() - anchor_size - back;
      const auto others = taken.find(key_at(start));
      const unsigned count = others == taken.end() ? 0 : others->second;
      if (count < fewest) std::tie(best, fewest) = std::pair(start, count);
    }
    ++taken[key_at(best)];
    keys_.add(key_at(best));
    anchors_.push_back(
        {key_at(best), static_cast<unsigned>(anchors_.size()), static_cast<unsigned>(literal.end() - best)});
    std::array<char, stride + sizeof(uint64_t)> padded{};
    std::copy_n(best, anchor_size, padded.begin());
    for (size_t offset = 0; offset < stride; ++offset) samples_.add(caseless_word(&padded[offset]));
  }
  std::ranges::sort(anchors_, {}, &Anchor::key);
}

[[gnu::noinline]] void Anchors::look_around(const char* text, size_t sample, const Found& found) const {
  for (size_t start = sample - std::min(sample, stride - 1); start <= sample; ++start) {
    const uint64_t key = key_at(text + start);
    if (keys_.tester()(key) == 0) continue;
    for (const Anchor& anchor : std::ranges::equal_range(anchors_, key, {}, &Anchor::key))
      found(anchor.index, start + anchor.rest);
  }
}

void Anchors::scan(const char* text, Span range, const Found& found) const {
  if (anchors_.empty()) return;
  chunk::with_widest([&, text, range](auto /*set*/) {
    const auto passes = samples_.tester();
    // What passes is noted as a bit, since a branch on each could not be predicted.
    constexpr size_t group = 16;
    for (size_t at = (range.begin + stride - 1) / stride * stride; at < range.end; at += group * stride) {
      uint64_t passed = 0;
#pragma GCC unroll 16
      for (size_t left = group; left > 0; --left)
        passed = 2 * passed + passes(caseless_word(text + at + (left - 1) * stride));
      for (; passed != 0; passed &= passed - 1) {
        if (const size_t sample = at + std::countr_zero(passed) * stride; sample < range.end)
          look_around(text, sample, found);
      }
    }
  });
}

}  // namespace papc::match
