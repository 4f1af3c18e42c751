#include "matching/numbers.h"

#include <algorithm>

#include "base/chunk.h"
#include "matching/bytes.h"

namespace papc::match {
namespace {

// Bounds the look ahead, and so keeps a long list of short numbers linear.
constexpr size_t most_groups = 12;

size_t digits_at(std::string_view text, size_t begin) {
  size_t end = begin;
  while (is_digit(byte_at(text, end))) ++end;
  return end - begin;
}

size_t next_digit(std::string_view text, size_t from) {
  while (from < text.size() && !is_digit(text[from])) ++from;
  return from;
}

bool is_mark(char c) { return c == '.' || c == ','; }
bool is_group_mark(char c) { return is_mark(c) || c == '\'' || c == '_'; }

// The end of the groups that follow the first: threes, or India's twos and then threes.
size_t end_of_groups(std::string_view text, Span first) {
  const char separator = byte_at(text, first.end);
  if (first.size() > 3 || text[first.begin] == '0') return first.end;
  if (!is_group_mark(separator) && separator != ' ') return first.end;
  if (separator == ' ' && is_letter(byte_at(text, first.begin - 1))) return first.end;  // Q3 742 000
  size_t end = first.end;
  size_t at = first.end;
  for (size_t count = 0; count < most_groups && byte_at(text, at) == separator; ++count) {
    const size_t size = digits_at(text, at + 1);
    if (size != 3 && (size != 2 || end != first.end || first.size() == 3 || separator != ',')) break;
    at += 1 + size;
    // In "row 1 742,000", this group starts the next number.
    if (separator == ' ' && is_group_mark(byte_at(text, at)) && digits_at(text, at + 1) == 3) break;
    if (size == 3) end = at;
  }
  return end;
}

// A number may have a word on one side (USD742000, 742000th), but is not just any digits within a hash.
bool is_within_code(std::string_view text, Span span) {
  size_t begin = span.begin;
  size_t end = span.end;
  while (is_letter(byte_at(text, begin - 1))) --begin;
  while (is_letter(byte_at(text, end))) ++end;
  return (begin < span.begin && end > span.end) || is_digit(byte_at(text, begin - 1)) || is_digit(byte_at(text, end));
}

// Whether a number starts at this digit, however those before it are read: it can be no group or fraction of one.
bool surely_starts_number(std::string_view text, size_t at) {
  const char before = byte_at(text, at - 1);
  if (is_digit(before)) return false;
  if (!is_digit(byte_at(text, at - 2))) return true;
  return !is_mark(before) && (digits_at(text, at) != 3 || (before != ' ' && !is_group_mark(before)));
}

}  // namespace

Number read_number(std::string_view text, size_t begin) {
  const Span first{begin, begin + digits_at(text, begin)};
  const size_t end = end_of_groups(text, first);
  Number number{{begin, end}, end, end == first.end ? '\0' : text[first.end]};
  const char mark = byte_at(text, end);
  if (is_mark(mark) && mark != number.separator) {
    if (const size_t size = digits_at(text, end + 1)) number.span.end += 1 + size;
  }
  return number;
}

std::string canonical(std::string_view text, const Number& number) {
  std::string digits;
  for (const char c : Span{number.span.begin, number.whole_end}.of(text)) {
    if (is_digit(c)) digits += c;
  }
  const std::string_view fraction = Span{number.whole_end, number.span.end}.of(text);
  if (const size_t last = fraction.find_last_of("123456789"); last != std::string_view::npos) {
    digits.append(".").append(fraction.substr(1, last));
  }
  return digits;
}

bool NumberSet::add(std::string_view value, unsigned id) {
  if (!is_digit(byte_at(value, 0))) return false;
  const Number number = read_number(value, 0);
  if (number.span.end != value.size()) return false;
  std::string key = canonical(value, number);
  shortest_ = std::min(shortest_, key.size());
  ids_[std::move(key)].push_back(id);
  return true;
}

void NumberSet::look_up(std::string_view text, const Number& number, std::vector<Match>& matches) const {
  if (number.span.size() < shortest_ || (!number.separator && is_within_code(text, number.span))) return;
  const auto found = ids_.find(canonical(text, number));
  if (found == ids_.end()) return;
  for (const unsigned id : found->second) matches.push_back({id, number.span});
}

void NumberSet::seal() {
  const auto digits_of = [](std::string key) { return std::erase(key, '.'), key; };
  for (const auto& [key, ids] : ids_) head_size_ = std::min(head_size_, digits_of(key).size());
  heads_ = BitFilter(16 * ids_.size(), head_size_);
  for (const auto& [key, ids] : ids_) heads_.add(chunk::word_at(digits_of(key).append(sizeof(uint64_t), '\0').data()));
}

void NumberSet::sift(const char* text, Span range, std::vector<size_t>& starts) const {
  if (ids_.empty()) return;
  chunk::with_widest([&, text, range](auto set) {
    // The rest of a chunk has room for a head with its separators.
    constexpr size_t step = chunk::size - 2 * sizeof(uint64_t);
    const auto passes = heads_.tester();
    const size_t half = (head_size_ - 1) / 2;
    const size_t rest = head_size_ - 1 - half;
    chunk::Lanes after_digit = range.begin > 0 && is_digit(text[range.begin - 1]) ? 1 : 0;
    for (size_t at = range.begin; at < range.end; at += step) {
      const chunk::Lanes digits = chunk::between(set, text + at, '0', '9');
      chunk::Lanes firsts = digits & ~(digits << 1 | after_digit) & chunk::first_lanes(step);
      after_digit = digits >> (step - 1) & 1;
      // Most numbers are too short. This keeps those that have digits or lone separators for the length of a head.
      chunk::Lanes run = digits | (digits << 1 & digits >> 1);
      run &= run >> half / 2;
      run &= run >> (half - half / 2);
      firsts &= run & run >> rest;
      if (firsts == 0) continue;
      std::array<char, chunk::size> packed;
      set.pack(text + at, digits, packed.data());
      for (; firsts != 0; firsts &= firsts - 1) {
        const int rank = std::popcount(digits & (firsts - 1) & ~firsts);
        if (passes(chunk::word_at(packed.data() + rank)) == 0) continue;
        if (const size_t start = at + std::countr_zero(firsts); start < range.end) starts.push_back(start);
      }
    }
  });
}

// Returns where the number ends.
size_t NumberSet::read(const Folded& folded, size_t at, std::vector<Match>& matches) const {
  const std::string_view text = folded.text();
  Number number = read_number(text, at);
  look_up(text, number, matches);
  // What may be one number or a list of them is read both ways: first across columns or lines, then across a comma.
  for (size_t gap = at; number.separator == ' ' && number.span.size() >= shortest_ && gap < number.whole_end; ++gap) {
    if (text[gap] != ' ' || !folded.is_wide_gap(gap)) continue;
    number = read_number(text.substr(0, gap), at);
    look_up(text, number, matches);
  }
  if (!number.separator && number.span.end > number.whole_end && text[number.whole_end] == ',') {
    number.span.end = number.whole_end;
    // "742,0001" holds no field 742, since a field does not start with a needless zero.
    if (text[number.whole_end + 1] != '0' || digits_at(text, number.whole_end + 1) == 1) look_up(text, number, matches);
  }
  return number.span.end;
}

void NumberSet::find(const Folded& folded, std::span<const size_t> starts, std::vector<Match>& matches) const {
  const std::string_view text = folded.text();
  size_t done = 0;
  for (const size_t start : starts) {
    if (start < done) continue;
    // Whether a number does start there depends on those just before it.
    size_t at = start;
    while (at > done && !(is_digit(text[at]) && surely_starts_number(text, at))) --at;
    for (at = next_digit(text, at); done <= start; at = next_digit(text.substr(0, start), done))
      done = read(folded, at, matches);
  }
}

}  // namespace papc::match
