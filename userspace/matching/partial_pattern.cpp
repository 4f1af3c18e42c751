#include "matching/partial_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <new>
#include <string>

#include "matching/bytes.h"

namespace papc::match {
namespace {

constexpr size_t max_steps_per_byte = 64;
constexpr size_t min_step_limit = 1 << 16;

// A superset of the bytes that a match of `expression` can contain. A partial match starts after the last other byte.
std::bitset<256> get_consumable_bytes(std::string_view expression) {
  const auto all_bytes = std::bitset<256>().set();
  std::bitset<256> bytes;
  for (size_t byte = 0; byte < bytes.size(); ++byte)
    bytes[byte] =
        byte >= 0x80 || byte == '_' || is_letter(static_cast<char>(byte)) || is_digit(static_cast<char>(byte));
  bool in_class = false;
  for (size_t index = 0; index < expression.size(); ++index) {
    const char byte = expression[index];
    const char previous = byte_at(expression, index - 1);
    const char next = byte_at(expression, index + 1);
    bytes.set(static_cast<unsigned char>(byte));
    if (byte == '.' && !in_class) return all_bytes;
    if (byte == '[' && (next == '^' || next == ':' || next == ']')) return all_bytes;
    if (byte == '-' && in_class && previous != '[' && next != ']') {
      const bool is_letter_range = is_letter(previous) && is_letter(next) && (previous & 0x20) == (next & 0x20);
      if (!is_letter_range && !(is_digit(previous) && is_digit(next))) return all_bytes;
    }
    if (byte == '[' || byte == ']') in_class = byte == '[';
    if (byte != '\\') continue;
    ++index;
    if (next == 'S') {
      bytes |= std::bitset<256>(all_bytes).reset(' ');
    } else if (next == 's') {
      bytes.set(' ');
    } else if (!is_letter(next) && !is_digit(next)) {
      bytes.set(static_cast<unsigned char>(next));
    } else if (!std::string_view("dwbB").contains(next)) {
      return all_bytes;
    }
  }
  return bytes;
}

struct StepCounter {
  size_t limit;
  size_t attempt_start;
  size_t position = attempt_start;
  size_t count = 0;
};

int count_steps(pcre2_callout_block* block, void* data) {
  auto& counter = *static_cast<StepCounter*>(data);
  counter.count += 1 + block->current_position - std::min(block->current_position, counter.position);
  counter.position = block->current_position;
  counter.attempt_start = block->start_match;
  return counter.count > counter.limit ? PCRE2_ERROR_CALLOUT : 0;
}

}  // namespace

PartialPattern::PartialPattern(const Pattern& pattern, size_t max_width) : max_width_(max_width) {
  // Complete matches fail, so the search continues to the first attempt that reaches the end of the text.
  const std::string expression = "(?:" + fold_pattern(pattern.text) + "\\E)(*FAIL)";
  consumable_bytes_ = get_consumable_bytes(fold_pattern(pattern.text));
  const uint32_t options = PCRE2_UTF | PCRE2_MULTILINE | PCRE2_AUTO_CALLOUT | (pattern.caseless ? PCRE2_CASELESS : 0);
  int error = 0;
  size_t error_offset = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression.data()), expression.size(), options, &error,
                            &error_offset, nullptr),
              pcre2_code_free);
}

size_t PartialPattern::find_start(std::string_view text, size_t from) const {
  size_t begin = std::max(from, text.size() - std::min(text.size(), max_width_));
  if (!consumable_bytes_.all()) {
    size_t run_begin = text.size();
    while (run_begin > begin && consumable_bytes_[static_cast<unsigned char>(text[run_begin - 1])]) --run_begin;
    begin = run_begin;
  }
  while ((byte_at(text, begin) & 0xc0) == 0x80) ++begin;
  if (begin == text.size() || !code_) return begin;

  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data(pcre2_match_data_create(1, nullptr),
                                                                                 pcre2_match_data_free);
  const std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> match_context(
      pcre2_match_context_create(nullptr), pcre2_match_context_free);
  if (!data || !match_context) throw std::bad_alloc();
  StepCounter counter{min_step_limit + max_steps_per_byte * (text.size() - begin), begin};
  pcre2_set_callout(match_context.get(), count_steps, &counter);
  const int result = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), begin,
                                 PCRE2_PARTIAL_HARD | PCRE2_NO_UTF_CHECK, data.get(), match_context.get());
  if (result == PCRE2_ERROR_NOMATCH) return text.size();
  return result == PCRE2_ERROR_PARTIAL ? pcre2_get_startchar(data.get()) : counter.attempt_start;
}

}  // namespace papc::match
