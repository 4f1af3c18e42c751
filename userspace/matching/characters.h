// Single characters: reading them from UTF-8 or a JSON escape, and the one form that all their variants share.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace papc::match {

struct Character {
  char32_t code = 0;
  unsigned size = 0;  // of its spelling, in bytes
};

// The first character of `text`, which is not empty. A byte that is not UTF-8 is read as Latin-1.
[[gnu::always_inline]] inline Character read_utf8(std::string_view text) {
  const auto byte = [&](size_t index) -> char32_t { return static_cast<unsigned char>(text[index]); };
  const auto follows = [&](size_t index) { return index < text.size() && (byte(index) & 0xc0) == 0x80; };
  const char32_t lead = byte(0);
  if (lead < 0xc2 || lead > 0xf4 || !follows(1)) return {lead, 1};
  if (lead < 0xe0) return {(lead & 0x1f) << 6 | (byte(1) & 0x3f), 2};
  if (!follows(2)) return {lead, 1};
  const char32_t three = (lead & 0x0f) << 12 | (byte(1) & 0x3f) << 6 | (byte(2) & 0x3f);
  if (lead < 0xf0) return three < 0x800 || (three & 0xf800) == 0xd800 ? Character{lead, 1} : Character{three, 3};
  if (!follows(3)) return {lead, 1};
  const char32_t four = three << 6 | (byte(3) & 0x3f);
  return four < 0x10000 || four > 0x10ffff ? Character{lead, 1} : Character{four, 4};
}

// `text` starts with a backslash, which stands for itself unless a JSON escape follows. Half a pair is U+FFFD.
Character read_escape(std::string_view text);
void append_utf8(std::string& text, char32_t code);
size_t count_characters(std::string_view text);
// A letter, digit or mark, in a script that puts spaces between its words.
bool is_word_character(char32_t code);

// A character without its case, width, style or composition. It is empty for one that cannot be seen, and a space for
// any white space. ASCII letters keep their case, which base64 and patterns need.
struct Form {
  std::array<char, 15> bytes;
  uint8_t size;
};

// Works out forms a page at a time, since most text uses few of them. The pages last as long as the process.
class Forms {
 public:
  static const Form& of(char32_t code) { return page_of(code)[code % page_size]; }
  // 1 if the character of three bytes that starts here is its own form. 0 if not, if it is not UTF-8, and until of()
  // has met its page.
  static uint64_t is_known_as_own(const char* spelling) {
    return own_by_start[start_of(spelling)].load(std::memory_order_relaxed) >> (spelling[2] & 63) & 1;
  }
  // The same, and faster, for a character of two bytes.
  static uint64_t is_pair_known_as_own(const char* spelling) {
    uint16_t pair = 0;
    std::memcpy(&pair, spelling, sizeof pair);
    return own_by_pair[pair].load(std::memory_order_relaxed);
  }

 private:
  static constexpr size_t page_size = 256;
  using Page = std::array<Form, page_size>;

  static size_t start_of(const char* spelling) { return (spelling[0] & 63) << 6 | (spelling[1] & 63); }
  static const Page& page_of(char32_t code) {
    const Page* page = pages[code / page_size].load(std::memory_order_acquire);
    return page != nullptr ? *page : fill(code / page_size);
  }
  [[gnu::cold]] static const Page& fill(size_t page);

  static inline constinit std::array<std::atomic<const Page*>, 0x110000 / page_size> pages{};
  // For a character's first two bytes, a bit for each third.
  static inline constinit std::array<std::atomic<uint64_t>, 1 << 12> own_by_start{};
  static inline constinit std::array<std::atomic<uint8_t>, 1 << 16> own_by_pair{};
};

}  // namespace papc::match
