#include "matching/spellings.h"

#include <algorithm>
#include <optional>

#include "matching/bytes.h"
#include "matching/characters.h"
#include "matching/numbers.h"

namespace papc::match {
namespace {

// Anything longer does not turn up inside another word by chance.
constexpr size_t longest_short_value = 7;
constexpr size_t longest_short_word = 11;
constexpr size_t shortest_card_number = 12;

char32_t character_before(std::string_view text, size_t end) {
  if (end == 0) return 0;
  size_t begin = end - 1;
  while (begin > 0 && (text[begin] & 0xc0) == 0x80) --begin;
  return read_utf8(text.substr(begin)).code;
}

char32_t character_at(std::string_view text, size_t begin) {
  return begin < text.size() ? read_utf8(text.substr(begin)).code : 0;
}

bool is_written_mark(char c) { return c == ',' || c == '.' || c == '\''; }

// The first number of four digits or more that stands as an amount, as in "$742,000", and not in a code.
std::optional<Number> amount_in(std::string_view value) {
  for (size_t at = 0; at < value.size(); ++at) {
    if (!is_digit(value[at])) continue;
    const Number number = read_number(value, at);
    const char before = byte_at(value, at - 1);
    const char after = byte_at(value, number.span.end);
    const auto is_apart = [](char c) { return c == '\0' || c == ' ' || c == '$' || (c & 0x80) != 0; };
    const bool plain = number.whole_end - at >= 4 && value[at] != '0' && is_apart(before) && is_apart(after);
    if (plain || (number.separator && !is_written_mark(before) && !is_written_mark(after))) return number;
    at = number.span.end;
  }
  return std::nullopt;
}

// From the right: a group of `last` digits, then groups of `others`.
std::string grouped(std::string digits, char separator, size_t last, size_t others) {
  for (size_t left = digits.size(), size = last; left > size; size = others) digits.insert(left -= size, 1, separator);
  return digits;
}

std::vector<std::string> amount_texts(const std::string& value, const Number& amount) {
  const std::string digits = canonical(value, {{amount.span.begin, amount.whole_end}, amount.whole_end});
  std::vector<std::string> texts;
  const auto add = [&](const std::string& whole, char mark) {
    std::string rest = value.substr(amount.whole_end);
    if (amount.span.end > amount.whole_end) rest.front() = mark;
    texts.push_back(value.substr(0, amount.span.begin) + whole + rest);
  };
  add(digits, '.');
  add(digits, ',');
  add(grouped(digits, ',', 3, 3), '.');
  add(grouped(digits, ',', 3, 2), '.');
  add(grouped(digits, '\'', 3, 3), '.');
  add(grouped(digits, '.', 3, 3), ',');
  add(grouped(digits, ' ', 3, 3), ',');
  add(grouped(digits, ' ', 3, 3), '.');
  return texts;
}

std::vector<std::string> card_texts(std::string digits) {
  std::erase_if(digits, [](char c) { return c == ' ' || c == '-'; });
  if (digits.size() < shortest_card_number || !std::ranges::all_of(digits, is_digit)) return {};
  const size_t last = (digits.size() - 1) % 4 + 1;
  return {digits, grouped(digits, ' ', last, 4), grouped(digits, '-', last, 4)};
}

}  // namespace

bool Spelling::is_at(std::string_view folded, Span span) const {
  const auto same = [](char a, char b) { return a == b || (is_letter(a) && (a ^ b) == 0x20); };
  const auto digit = [&](size_t index) { return is_digit(byte_at(folded, index)); };
  if (front == Edge::word && is_word_character(character_before(folded, span.begin))) return false;
  if (back == Edge::word && is_word_character(character_at(folded, span.end))) return false;
  if ((front >= Edge::digits && digit(span.begin - 1)) || (back >= Edge::digits && digit(span.end))) return false;
  if (front == Edge::amount && is_written_mark(byte_at(folded, span.begin - 1)) && digit(span.begin - 2) &&
      !digit(span.begin + 3)) {
    return false;
  }
  if (back == Edge::amount && is_written_mark(byte_at(folded, span.end)) && digit(span.end + 1) &&
      digit(span.end + 2) && digit(span.end + 3) && !digit(span.end + 4)) {
    return false;
  }
  return std::ranges::equal(text, span.of(folded), same);
}

std::vector<Spelling> spellings_of(const std::string& value, unsigned id) {
  std::vector<std::string> texts = card_texts(value);
  const auto amount = texts.empty() ? amount_in(value) : std::nullopt;
  if (amount) texts = amount_texts(value, *amount);
  texts.push_back(value);
  std::ranges::sort(texts);
  texts.erase(std::unique(texts.begin(), texts.end()), texts.end());

  const bool is_short =
      count_characters(value) <= (std::ranges::any_of(value, is_digit) ? longest_short_value : longest_short_word);
  // `inner` is what lies past the digits at that end. After a letter, they are the tail of a key and not a number.
  const auto edge = [&](char32_t outer, size_t inner, bool is_amount) {
    if (is_amount) return Edge::amount;
    if (outer >= '0' && outer <= '9' && !is_letter(byte_at(value, inner))) return Edge::digits;
    return is_short && is_word_character(outer) ? Edge::word : Edge::open;
  };
  constexpr const char* digits = "0123456789";
  const Edge front = edge(character_at(value, 0), value.find_first_not_of(digits), amount && amount->span.begin == 0);
  const Edge back = edge(character_before(value, value.size()), value.find_last_not_of(digits),
                         amount && amount->span.end == value.size());
  std::vector<Spelling> spellings;
  spellings.reserve(texts.size());
  for (auto& text : texts) spellings.push_back({std::move(text), id, front, back});
  return spellings;
}

}  // namespace papc::match
