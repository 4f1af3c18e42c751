#include "matching/matcher.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace papc::match {
namespace {

// What is found in a range may depend on this many bytes after it.
constexpr size_t context = Folded::padding;
static_assert(Anchors::reach + 8 <= context);

// An open-ended pattern reports every byte that it goes on matching, so most joining is best done at once.
void append(std::vector<Match>& matches, const Match& match) {
  if (!matches.empty()) {
    Match& last = matches.back();
    if (last.id == match.id && match.span.begin < last.span.end && last.span.begin < match.span.end) {
      last.span = {std::min(last.span.begin, match.span.begin), std::max(last.span.end, match.span.end)};
      return;
    }
  }
  matches.push_back(match);
}

}  // namespace

Matcher::Matcher(const Terms& terms) : patterns_(terms.patterns, terms.in_pieces), longest_(patterns_.widest()) {
  for (size_t index = 0; terms.finds_partial && index < terms.patterns.size(); ++index)
    partial_patterns_.emplace_back(terms.patterns[index], patterns_.max_widths()[index]);
  const auto add = [&](Spelling spelling) {
    if (terms.finds_partial) partial_values_.add_spelling(spelling);
    (spelling.text.size() < Anchors::anchor_size ? short_spellings_ : long_spellings_).push_back(std::move(spelling));
  };
  for (const auto& [text, id] : terms.markers) add({std::string(text), id});
  for (const auto& [text, id] : terms.values) {
    const std::string value = fold(text);
    if (value.empty()) continue;
    const bool is_number = numbers_.add(value, id);
    if (is_number && terms.finds_partial) partial_values_.add_number(value);
    // Separators and a fraction of zeros lengthen it.
    longest_ = std::max(longest_, is_number ? 2 * value.size() + 3 : value.size());
    for (Spelling& spelling : spellings_of(value, id)) {
      // Of a number's spellings, only a card's fours are beyond the number reader.
      if (is_number && read_number(spelling.text, 0).span.end == spelling.text.size()) continue;
      longest_ = std::max(longest_, spelling.text.size());
      add(std::move(spelling));
    }
  }
  numbers_.seal();
  partial_values_.seal();
  long_spellings_.shrink_to_fit();
  std::vector<std::string_view> texts(long_spellings_.size());
  std::ranges::transform(long_spellings_, texts.begin(), &Spelling::text);
  anchors_ = Anchors(texts);

  std::ranges::sort(short_spellings_, {}, &Spelling::text);
  texts.clear();
  for (unsigned index = 0; index < short_spellings_.size(); ++index) {
    if (!texts.empty() && texts.back() == short_spellings_[index].text) continue;
    texts.push_back(short_spellings_[index].text);
    first_.push_back(index);
  }
  first_.push_back(short_spellings_.size());
  literals_.emplace(texts);
}

void Matcher::search_until(Search& search, std::string_view text, size_t end) const {
  const Span range{std::exchange(search.done_, end), end};
  const auto check = [&](const Spelling& spelling, size_t spelling_end) {
    if (spelling_end < spelling.text.size() || spelling_end > text.size()) return;
    const Span span{spelling_end - spelling.text.size(), spelling_end};
    if (spelling.is_at(text, span)) append(search.found_, {spelling.id, span});
  };
  numbers_.sift(text.begin(), range, search.number_starts_);
  anchors_.scan(text.begin(), range,
                [&](unsigned index, size_t found_end) { check(long_spellings_[index], found_end); });
  const Span overlapping{range.begin - std::min(range.begin, Anchors::anchor_size), range.end};
  literals_->scan(overlapping.of(text), [&](const Match& literal) {
    if (overlapping.begin + literal.span.end <= range.begin) return;
    for (unsigned index = first_[literal.id]; index < first_[literal.id + 1]; ++index)
      check(short_spellings_[index], overlapping.begin + literal.span.end);
  });
  if (search.patterns_) search.patterns_->feed(range.of(text));
}

size_t Matcher::find_partial_start(std::string_view text, size_t from) const {
  size_t start = partial_values_.find_start(text, from);
  for (const PartialPattern& pattern : partial_patterns_) start = std::min(start, pattern.find_start(text, from));
  return start;
}

void Matcher::advance(Search& search, const Folded& folded) const {
  const std::string_view text = folded.text();
  if (!search.patterns_) search.patterns_.emplace(patterns_);
  if (text.size() > search.done_ + context) search_until(search, text, text.size() - context);
}

std::vector<Match> Matcher::finish(Search search, const Folded& folded) const {
  const std::string_view text = folded.text();
  search_until(search, text, text.size());
  std::vector<Match> found = std::move(search.found_);
  numbers_.find(folded, search.number_starts_, found);
  if (!search.patterns_ || search.patterns_->may_match())
    patterns_.scan(text, [&](const Match& match) { append(found, match); });
  if (found.size() < 2) return found;

  std::ranges::sort(found, {}, [](const Match& match) { return std::tie(match.id, match.span); });
  std::vector<Match> joined;
  for (const Match& match : found) append(joined, match);
  std::ranges::sort(joined, {}, [](const Match& match) { return std::tie(match.span, match.id); });
  return joined;
}

}  // namespace papc::match
