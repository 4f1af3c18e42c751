#include "matching/characters.h"

#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <optional>
#include <vector>

#include "matching/bytes.h"

namespace papc::match {
namespace {

utf8proc_category_t category(char32_t code) { return utf8proc_category(static_cast<int32_t>(code)); }

std::optional<char32_t> code_unit(std::string_view text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return std::nullopt;
  uint16_t unit = 0;
  if (std::from_chars(&text[2], &text[5] + 1, unit, 16).ptr != &text[5] + 1) return std::nullopt;
  return unit;
}

std::vector<int32_t> decompose(char32_t code, int options) {
  std::vector<int32_t> parts(32);
  const auto count = utf8proc_decompose_char(static_cast<int32_t>(code), parts.data(), std::ssize(parts),
                                             static_cast<utf8proc_option_t>(options | UTF8PROC_DECOMPOSE), nullptr);
  parts.resize(std::clamp<ptrdiff_t>(count, 0, std::ssize(parts)));
  return parts;
}

// What Unicode keeps apart from ASCII, but people do not.
std::optional<char> ascii_twin(char32_t code) {
  const auto kind = category(code);
  if ((code >= '\t' && code <= '\r') || code == 0x85) return ' ';
  if (kind == UTF8PROC_CATEGORY_ZS || kind == UTF8PROC_CATEGORY_ZL || kind == UTF8PROC_CATEGORY_ZP) return ' ';
  if (kind == UTF8PROC_CATEGORY_PD || code == U'−') return '-';
  if (code == U'‘' || code == U'’' || code == U'ʼ') return '\'';
  if (code == U'“' || code == U'”') return '"';
  if (code == 0x66b) return '.';  // the Arabic decimal and thousands separators
  if (code == 0x66c) return ',';
  if (code == U'İ') return 'I';
  if (code == U'ı') return 'i';
  if (kind != UTF8PROC_CATEGORY_ND) return std::nullopt;
  // Each script's digits are a run of ten, from zero.
  char32_t zero = code;
  while (category(zero - 1) == UTF8PROC_CATEGORY_ND) --zero;
  return static_cast<char>('0' + (code - zero) % 10);
}

// Spelt out, a footnote or trade mark would lengthen the number or word that it follows.
bool is_annotation(char32_t code) { return std::u32string_view(U"⁰¹²³⁴⁵⁶⁷⁸⁹™℠").find(code) != std::u32string::npos; }

Form form_of(char32_t code) {
  std::string text;
  if (const auto twin = ascii_twin(code)) {
    text = *twin;
  } else if (category(code) != UTF8PROC_CATEGORY_CC) {
    for (const int32_t part : decompose(code, UTF8PROC_COMPAT | UTF8PROC_IGNORE)) {
      for (const int32_t folded : decompose(part, part < 0x80 ? 0 : UTF8PROC_CASEFOLD)) append_utf8(text, folded);
    }
  }
  Form form{};
  if (text.size() > form.bytes.size() || is_annotation(code)) {
    text.clear();
    append_utf8(text, code);
  }
  form.size = static_cast<uint8_t>(text.copy(form.bytes.data(), form.bytes.size()));
  return form;
}

}  // namespace

Character read_escape(std::string_view text) {
  static constexpr auto meanings = [] {
    std::array<char, 256> table{};
    for (const char* pair : {"\"\"", "\\\\", "//", "b\b", "f\f", "n\n", "r\r", "t\t"}) {
      table.at(static_cast<unsigned char>(pair[0])) = pair[1];
    }
    return table;
  }();
  if (const char meant = meanings[static_cast<unsigned char>(byte_at(text, 1))]) {
    return {static_cast<char32_t>(meant), 2};
  }
  const auto first = code_unit(text);
  if (!first) return {'\\', 1};
  if ((*first & 0xf800) != 0xd800) return {*first, 6};
  const auto second = code_unit(text.substr(6));
  if (*first >= 0xdc00 || !second || (*second & 0xfc00) != 0xdc00) return {0xfffd, 6};
  return {0x10000 + ((*first & 0x3ff) << 10 | (*second & 0x3ff)), 12};
}

void append_utf8(std::string& text, char32_t code) {
  std::array<uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(static_cast<int32_t>(code), bytes.data()));
}

size_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

bool is_word_character(char32_t code) {
  // Thai to Hangul jamo, Khmer, and the CJK blocks: a word there may run straight into the next, or into a particle.
  if ((code >= 0xe00 && code < 0x1200) || (code >= 0x1780 && code < 0x1800) || code >= 0x2e80) return false;
  return category(code) >= UTF8PROC_CATEGORY_LU && category(code) <= UTF8PROC_CATEGORY_ND;
}

const Forms::Page& Forms::fill(size_t page) {
  auto filled = std::make_unique<Page>();
  for (size_t index = 0; index < page_size; ++index) {
    const Form& form = filled->at(index) = form_of(page * page_size + index);
    std::string itself;
    append_utf8(itself, page * page_size + index);
    if (itself != std::string_view(form.bytes.data(), form.size)) continue;
    if (itself.size() == 2) own_by_pair.at(static_cast<uint8_t>(itself[0]) | static_cast<uint8_t>(itself[1]) << 8) = 1;
    if (itself.size() == 3) own_by_start.at(start_of(itself.data())) |= uint64_t{1} << (itself[2] & 63);
  }
  const Page* earlier = nullptr;
  return pages.at(page).compare_exchange_strong(earlier, filled.get()) ? *filled.release() : *earlier;
}

}  // namespace papc::match
