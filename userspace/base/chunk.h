// Tests on 64 bytes at once, with the widest instructions that this processor has.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#if defined(__aarch64__)
#include <arm_neon.h>
#else
#include <immintrin.h>
#endif

namespace papc::chunk {

inline constexpr size_t size = 64;

// A bit for each byte of a chunk, the first byte's lowest.
using Lanes = uint64_t;
inline constexpr Lanes all = ~Lanes{};

inline Lanes first_lanes(size_t count) { return count >= size ? all : (Lanes{1} << count) - 1; }

// The first, third, ... backslash of each run. Adding one at a run's start clears it, which picks out runs by where
// they start.
inline Lanes escape_starts(Lanes backslashes) {
  constexpr Lanes even = 0x5555'5555'5555'5555;
  const Lanes run_starts = backslashes & ~(backslashes << 1);
  const Lanes even_runs = backslashes & ~(backslashes + (run_starts & even));
  return (even_runs & even) | (backslashes & ~even_runs & ~even);
}

// From each opening quote, up to but without its closing one.
inline Lanes within_quotes(Lanes quotes, bool starts_within) {
#pragma GCC unroll 6
  for (unsigned shift = 1; shift < size; shift *= 2) quotes ^= quotes << shift;
  return starts_within ? ~quotes : quotes;
}

// Eight bytes, the first of them lowest.
inline uint64_t word_at(const char* bytes) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Bytes to be stored as another.
struct Swap {
  Lanes lanes = 0;
  char to = 0;
};

// Sixteen bytes an instruction. The wider sets have the same members.
class Narrow {
 public:
  static Lanes equal(const char* bytes, char value) {
    return test(bytes, [&](Block block) { return block == static_cast<signed char>(value); });
  }
  // Bytes beyond ASCII count as negative.
  static Lanes below(const char* bytes, signed char value) {
    return test(bytes, [&](Block block) { return block < value; });
  }
  // Stores the `kept` bytes side by side, and counts them. `output` has room for a whole chunk.
  static size_t pack(const char* bytes, Lanes kept, char* output, Swap one = {}, Swap other = {}) {
    size_t count = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < size; at += sizeof(Block)) {
      const auto choice = [&](size_t half) { return static_cast<uint8_t>(kept >> (at + 8 * half)); };
      const Halves order = {orders[choice(0)], orders[choice(1)] + 0x0808'0808'0808'0808};
      const Block block = swapped(swapped(load(bytes + at), one.lanes >> at, one.to), other.lanes >> at, other.to);
      const auto packed = std::bit_cast<Halves>(shuffle(block, std::bit_cast<Block>(order)));
      for (const size_t half : {0, 1}) {
        const uint64_t word = packed[half];
        std::memcpy(output + count, &word, sizeof word);
        count += std::popcount(choice(half));
      }
    }
    return count;
  }

 protected:
  using Block = signed char __attribute__((vector_size(16)));
  using Halves = uint64_t __attribute__((vector_size(16)));

  static constexpr Block weights = {1, 2, 4, 8, 16, 32, 64, -128, 1, 2, 4, 8, 16, 32, 64, -128};
  // For each choice among eight bytes, the indexes of those chosen.
  static constexpr auto orders = [] {
    std::array<uint64_t, 256> table{};
    for (unsigned choice = 0; choice < table.size(); ++choice) {
      for (int lane = 7; lane >= 0; --lane) {
        if ((choice >> lane & 1) != 0) table[choice] = table[choice] << 8 | lane;
      }
    }
    return table;
  }();

  static Block load(const char* bytes) {
    Block block;
    std::memcpy(&block, bytes, sizeof block);
    return block;
  }

  template <typename Test>
  static Lanes test(const char* bytes, Test holds) {
    Lanes found = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < size; at += sizeof(Block)) found |= lanes_of(holds(load(bytes + at))) << at;
    return found;
  }

  static Block swapped(Block block, Lanes lanes, char to) {
    const Block spread =
        shuffle(std::bit_cast<Block>(Halves{lanes, 0}), Block{0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1});
    return (spread & weights) != 0 ? Block{} + static_cast<signed char>(to) : block;
  }

#if defined(__aarch64__)
  static Lanes lanes_of(Block comparison) {
    const auto bits = std::bit_cast<uint8x16_t>(comparison & weights);
    return vaddv_u8(vget_low_u8(bits)) | vaddv_u8(vget_high_u8(bits)) << 8;
  }
  static Block shuffle(Block block, Block order) {
    return std::bit_cast<Block>(vqtbl1q_u8(std::bit_cast<uint8x16_t>(block), std::bit_cast<uint8x16_t>(order)));
  }
#else
  static Lanes lanes_of(Block comparison) { return _mm_movemask_epi8(std::bit_cast<__m128i>(comparison)); }
  [[gnu::target("ssse3")]] static Block shuffle(Block block, Block order) {
    return std::bit_cast<Block>(_mm_shuffle_epi8(std::bit_cast<__m128i>(block), std::bit_cast<__m128i>(order)));
  }
#endif
};

#if defined(__aarch64__)

// In bytes an instruction. Tests lower it, to run the narrower code too.
inline size_t width = 16;

template <typename Work>
[[gnu::flatten]] void with_widest(Work work) {
  work(Narrow());
}

#else

struct Avx2 : Narrow {
  [[gnu::target("avx2")]] static Lanes equal(const char* bytes, char value) {
    const auto* halves = reinterpret_cast<const __m256i*>(bytes);
    const __m256i all_value = _mm256_set1_epi8(value);
    return join(_mm256_movemask_epi8(_mm256_cmpeq_epi8(all_value, _mm256_loadu_si256(halves))),
                _mm256_movemask_epi8(_mm256_cmpeq_epi8(all_value, _mm256_loadu_si256(halves + 1))));
  }
  [[gnu::target("avx2")]] static Lanes below(const char* bytes, signed char value) {
    const auto* halves = reinterpret_cast<const __m256i*>(bytes);
    const __m256i all_value = _mm256_set1_epi8(value);
    return join(_mm256_movemask_epi8(_mm256_cmpgt_epi8(all_value, _mm256_loadu_si256(halves))),
                _mm256_movemask_epi8(_mm256_cmpgt_epi8(all_value, _mm256_loadu_si256(halves + 1))));
  }
  [[gnu::target("avx2")]] static size_t pack(const char* bytes, Lanes kept, char* output, Swap one = {},
                                             Swap other = {}) {
    size_t count = 0;
#pragma GCC unroll 2
    for (size_t at = 0; at < size; at += sizeof(__m256i)) {
      __m256i block = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes + at));
      if (one.lanes != 0) block = _mm256_blendv_epi8(block, _mm256_set1_epi8(one.to), expand(one.lanes >> at));
      if (other.lanes != 0) block = _mm256_blendv_epi8(block, _mm256_set1_epi8(other.to), expand(other.lanes >> at));
      const __m128i low = _mm256_castsi256_si128(block);
      const __m128i high = _mm256_extracti128_si256(block, 1);
      const auto store_eight = [&](__m128i eight, size_t index) {
        const auto choice = static_cast<uint8_t>(kept >> index);
        const __m128i order = _mm_cvtsi64_si128(static_cast<int64_t>(orders[choice]));
        _mm_storeu_si64(output + count,
                        std::bit_cast<__m128i>(shuffle(std::bit_cast<Block>(eight), std::bit_cast<Block>(order))));
        count += std::popcount(uint32_t{choice});
      };
      store_eight(low, at);
      store_eight(_mm_srli_si128(low, 8), at + 8);
      store_eight(high, at + 16);
      store_eight(_mm_srli_si128(high, 8), at + 24);
    }
    return count;
  }

 private:
  // Sets the top bit of each byte whose bit is set in the lower half of `lanes`.
  [[gnu::target("avx2")]] static __m256i expand(Lanes lanes) {
    constexpr int64_t ones = 0x0101'0101'0101'0101;
    const __m256i bits = _mm256_set1_epi64x(static_cast<int64_t>(0x8040'2010'0804'0201));
    const __m256i spread =
        _mm256_shuffle_epi8(_mm256_set1_epi32(static_cast<int>(lanes)), _mm256_set_epi64x(3 * ones, 2 * ones, ones, 0));
    return _mm256_cmpeq_epi8(_mm256_and_si256(spread, bits), bits);
  }
  static Lanes join(uint32_t low, uint32_t high) { return low | Lanes{high} << 32; }
};

struct Avx512 {
  [[gnu::target("avx512bw")]] static Lanes equal(const char* bytes, char value) {
    return plain(_mm512_cmpeq_epi8_mask(_mm512_loadu_si512(bytes), _mm512_set1_epi8(value)));
  }
  [[gnu::target("avx512bw")]] static Lanes below(const char* bytes, signed char value) {
    return plain(_mm512_cmplt_epi8_mask(_mm512_loadu_si512(bytes), _mm512_set1_epi8(value)));
  }
  [[gnu::target("avx512bw,avx512vbmi2")]] static size_t pack(const char* bytes, Lanes kept, char* output, Swap one = {},
                                                             Swap other = {}) {
    const __m512i swapped = _mm512_mask_set1_epi8(_mm512_loadu_si512(bytes), one.lanes, one.to);
    _mm512_storeu_si512(output,
                        _mm512_maskz_compress_epi8(kept, _mm512_mask_set1_epi8(swapped, other.lanes, other.to)));
    return std::popcount(kept);
  }

 private:
  // Keeps it in an ordinary register. GCC would otherwise move it to and from the mask registers at each step.
  static Lanes plain(Lanes lanes) {
    asm("" : "+r"(lanes));
    return lanes;
  }
};

// In bytes an instruction. Tests lower it, to run the narrower code too.
inline size_t width = [] noexcept {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return 16;
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi2") ? 64 : 32;
}();

// All that `work` calls is compiled into each of these, unless it is marked noinline. Vectorscan needs SSE4.2 too.
template <typename Work>
[[gnu::target("sse4.2,popcnt"), gnu::flatten]] void with_narrow(Work& work) {
  work(Narrow());
}
template <typename Work>
[[gnu::target("avx2,bmi,bmi2"), gnu::flatten]] void with_avx2(Work& work) {
  work(Avx2());
}
template <typename Work>
[[gnu::target("avx512bw,avx512vbmi2,bmi,bmi2"), gnu::flatten]] void with_avx512(Work& work) {
  work(Avx512());
}

template <typename Work>
void with_widest(Work work) {
  width == 64 ? with_avx512(work) : width == 32 ? with_avx2(work) : with_narrow(work);
}

#endif

template <typename Set>
Lanes between(Set set, const char* bytes, signed char low, signed char high) {
  return set.below(bytes, static_cast<signed char>(high + 1)) & ~set.below(bytes, low);
}

template <typename Set, typename... Values>
Lanes any_of(Set set, const char* bytes, Values... values) {
  return (set.equal(bytes, values) | ...);
}

}  // namespace papc::chunk
