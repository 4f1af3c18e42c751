#include "matching/partial_values.h"

#include <algorithm>

#include "base/text.h"
#include "matching/bytes.h"
#include "matching/numbers.h"

namespace papc::match {
namespace {

// Room for the trailing zeros of a fraction, or for a unit, after a number.
constexpr size_t max_number_suffix_size = 64;

bool is_continuation_byte(char byte) { return (byte & 0xc0) == 0x80; }

size_t get_head_size(std::string_view text) {
  size_t size = 0;
  for (size_t count = 0; count < PartialValues::head_length && size < text.size(); ++count) {
    ++size;
    while (is_continuation_byte(byte_at(text, size))) ++size;
  }
  return size;
}

std::string get_shape(std::string_view text) {
  std::string shape(text);
  for (char& byte : shape) {
    if (byte != ' ') byte = is_letter(byte) || is_digit(byte) || (byte & 0x80) != 0 ? 'a' : '.';
  }
  return shape;
}

size_t get_byte_pair(std::string_view text, size_t index) {
  return static_cast<size_t>(static_cast<unsigned char>(text[index] | 0x20)) << 8 |
         static_cast<unsigned char>(byte_at(text, index + 1) | 0x20);
}

}  // namespace

void PartialValues::add_spelling(const Spelling& spelling) {
  // The longest text that leaves the match undecided.
  std::string text = spelling.text;
  if (spelling.back == Edge::amount) text += ",000";
  if (spelling.back == Edge::open) {
    while (is_continuation_byte(text.back())) text.pop_back();
    text.pop_back();
  }
  if (text.empty()) return;
  const size_t head_size = get_head_size(text);
  spellings_.emplace_back(lower_case(text.substr(0, head_size)), get_shape(text.substr(head_size)));
  first_byte_pairs_.set(get_byte_pair(text, 0));
  max_spelling_size_ = std::max(max_spelling_size_, text.size());
}

void PartialValues::add_number(std::string_view value) {
  std::string digits = canonical(value, read_number(value, 0));
  std::erase(digits, '.');
  number_heads_.insert(digits.substr(0, head_length));
  max_number_size_ = std::max(max_number_size_, 2 * digits.size() + max_number_suffix_size);
}

void PartialValues::seal() {
  std::ranges::sort(spellings_);
  spellings_.erase(std::unique(spellings_.begin(), spellings_.end()), spellings_.end());
  spellings_.shrink_to_fit();
}

size_t PartialValues::find_start(std::string_view text, size_t from) const {
  return std::min(find_spelling_start(text, from), find_number_start(text, from));
}

size_t PartialValues::find_spelling_start(std::string_view text, size_t from) const {
  using Key = std::pair<std::string_view, std::string_view>;
  const size_t begin = std::max(from, text.size() - std::min(text.size(), max_spelling_size_));
  const std::string_view window = text.substr(begin);
  const std::string shape = get_shape(window);
  for (size_t index = 0; index < window.size(); ++index) {
    if (index + 1 < window.size() && !first_byte_pairs_[get_byte_pair(window, index)]) continue;
    const size_t head_size = get_head_size(window.substr(index));
    const std::string head = lower_case(window.substr(index, head_size));
    const Key key(head, std::string_view(shape).substr(index + head_size));
    const auto next = std::ranges::lower_bound(spellings_, key, {}, [](const auto& entry) { return Key(entry); });
    if (next != spellings_.end() && next->first.starts_with(key.first) && next->second.starts_with(key.second))
      return begin + index;
  }
  return text.size();
}

size_t PartialValues::find_number_start(std::string_view text, size_t from) const {
  const size_t begin = std::max(from, text.size() - std::min(text.size(), max_number_size_));
  for (size_t index = begin; index < text.size(); ++index) {
    if (is_digit(text[index]) && !is_digit(byte_at(text, index - 1)) && is_partial_number(text.substr(index)))
      return index;
  }
  return text.size();
}

// Whether `suffix` is groups of digits, then perhaps one separator or some letters, and starts with a number's head.
bool PartialValues::is_partial_number(std::string_view suffix) const {
  std::string head;
  bool allows_space = true;
  size_t index = 0;
  while (is_digit(byte_at(suffix, index))) {
    const size_t group_begin = index;
    for (; is_digit(byte_at(suffix, index)); ++index) {
      if (head.size() < head_length) head += suffix[index];
    }
    const char separator = byte_at(suffix, index);
    // A longer group after a space is the next number, and then ends this one.
    if (index - group_begin > 3 && byte_at(suffix, group_begin - 1) == ' ') return false;
    allows_space = allows_space && separator == ' ' && index - group_begin <= 3;
    if (!allows_space && !std::string_view(",.'_").contains(separator)) break;
    ++index;
  }
  const bool follows_digit = is_digit(suffix[index - 1]);
  while (follows_digit && is_letter(byte_at(suffix, index))) ++index;
  if (index < suffix.size()) return false;
  const auto next = number_heads_.lower_bound(head);
  return (next != number_heads_.end() && next->starts_with(head)) || number_heads_.contains(head.substr(0, 1)) ||
         number_heads_.contains(head.substr(0, 2));
}

}  // namespace papc::match
