#include "mediation/scanner.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <ranges>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "matching/bytes.h"
#include "matching/characters.h"
#include "mediation/base64.h"

namespace papc::mediation {
namespace {

using match::byte_at;
using match::Folded;
using match::Syntax;

constexpr auto npos = std::string_view::npos;
constexpr int most_escape_levels = 4;
constexpr int most_blob_levels = 2;
constexpr size_t longest_escape = 12;
constexpr size_t base64_line = 76;

// The ids of what announces base64.
constexpr unsigned blob_key = UINT_MAX - 1;
constexpr unsigned data_uri = UINT_MAX - 2;
// The id of a span that further text could turn into a match, or change the match of.
constexpr unsigned partial_match = UINT_MAX - 3;

match::Terms with_markers(match::Terms terms) {
  // A key of the message itself, and then one of JSON within a string.
  for (const char* key : {"\nblob\n:", "\ndata\n:", R"("blob":)", R"("data":)", R"("blob" :)", R"("data" :)"}) {
    terms.markers.push_back({key, blob_key});
  }
  terms.markers.push_back({";base64,", data_uri});
  return terms;
}

// The string that follows a key, if all of it is base64.
std::optional<Span> keyed_blob(std::string_view text, size_t begin) {
  if (byte_at(text, begin) == ' ') ++begin;
  const char quote = byte_at(text, begin++);
  if ((quote != '"' && quote != '\n') || starts_as_binary(text.substr(begin))) return std::nullopt;
  const size_t end = begin + base64_size(text.substr(begin));
  if (byte_at(text, byte_at(text, end) == ' ' ? end + 1 : end) != quote) return std::nullopt;
  return Span{begin, end};
}

// A URI has no spaces, and prose may follow it.
std::optional<Span> uri_blob(std::string_view text, size_t begin) {
  if (starts_as_binary(text.substr(begin))) return std::nullopt;
  const std::string_view base64 = text.substr(begin, base64_size(text.substr(begin)));
  return Span{begin, begin + std::min(base64.find(' '), base64.size())};
}

size_t next_escape(std::string_view text, size_t from) {
  size_t at = text.find('\\', from);
  while (at != npos && match::read_escape(text.substr(at)).size == 1) at = text.find('\\', at + 1);
  return at;
}

// Whether `rest`, which follows a marker and ends the text, may be the start of a blob of text.
bool is_partial_blob(std::string_view rest, unsigned marker_id) {
  if (marker_id == blob_key) {
    if (rest.starts_with(' ')) rest.remove_prefix(1);
    if (!rest.starts_with('"')) return rest.empty();
    rest.remove_prefix(1);
    if (rest.ends_with(' ')) rest.remove_suffix(1);
  }
  return !starts_as_binary(rest) && base64_size(rest) == rest.size() && (marker_id == blob_key || !rest.contains(' '));
}

std::string_view remove_partial_character(std::string_view text) {
  for (size_t size = 1; size <= std::min<size_t>(3, text.size()); ++size) {
    const int expected_size = std::countl_one(static_cast<unsigned char>(text[text.size() - size]));
    if (expected_size != 1) return std::cmp_greater(expected_size, size) ? text.substr(0, text.size() - size) : text;
  }
  return text;
}

// Removes a trailing `\`, or `\u` with up to three digits, and then a high surrogate that awaits its pair. All adjacent
// backslashes go too, since they may be an escape at a deeper level.
std::string_view remove_partial_escape(std::string_view text) {
  const auto remove_if_matches = [&](const auto& is_partial) {
    const size_t window = std::min<size_t>(text.size(), 6);
    const size_t backslash = text.substr(text.size() - window).rfind('\\');
    if (backslash == npos) return;
    const size_t size = window - backslash - 1;
    const std::string escape = lower_case(text.substr(text.size() - size));
    const bool is_unicode = escape.starts_with('u') && escape.find_first_not_of("0123456789abcdef", 1) == npos;
    if ((escape.empty() || is_unicode) && is_partial(escape))
      text = text.substr(0, text.find_last_not_of('\\', text.size() - size - 1) + 1);
  };
  remove_if_matches([](const std::string& escape) { return escape.size() < 5; });
  remove_if_matches([](const std::string& escape) { return escape.size() == 5 && escape >= "ud8" && escape < "udc"; });
  return text;
}

bool is_gap(char c) { return c == ' ' || c == '\n'; }

}  // namespace

Scanner::Scanner(match::Terms terms) : matcher_(with_markers(std::move(terms))) {}

std::vector<Finding> Scanner::find(std::string_view source, Syntax syntax) const {
  return Scan(*this, syntax).finish(source);
}

PrefixScan Scanner::find_in_prefix(std::string_view source, size_t settled_size) const {
  source = remove_partial_character(source);
  Scan scan(*this, Syntax::plain);
  scan.mark_unfinished(source.substr(0, settled_size), Syntax::plain);
  PrefixScan result{scan.finish(source), source.size()};
  // A match that overlaps a partial one may yet be joined with it.
  for (const Finding& finding : result.findings | std::views::reverse) {
    if (finding.item == partial_match || finding.span.end > result.settled_size)
      result.settled_size = std::min(result.settled_size, finding.span.begin);
  }
  std::erase_if(result.findings, [](const Finding& finding) { return finding.item == partial_match; });
  result.settled_size = std::max(result.settled_size, settled_size);
  return result;
}

void Scan::mark_unfinished(std::string_view settled_source, Syntax syntax) {
  partial_from_ = Folded(settled_source, syntax).text().size();
}

std::string_view Scan::get_decidable_text() const {
  return partial_from_ ? remove_partial_escape(folded_.text()) : folded_.text();
}

void Scan::scan_blob(const match::Match& marker) {
  const std::string_view text = get_decidable_text();
  if (partial_from_ && marker.span.begin >= *partial_from_ && is_partial_blob(text.substr(marker.span.end), marker.id))
    progress_.findings.push_back({{marker.span.begin, text.size()}, partial_match});
  const auto blob = marker.id == blob_key ? keyed_blob(text, marker.span.end) : uri_blob(text, marker.span.end);
  const auto decoded = blob ? decode_base64_text(blob->of(text)) : std::nullopt;
  if (!decoded) return;
  for (const Finding& inner : Scan(matcher_, Syntax::plain, {0, depth_.blobs + 1}).scan_layers(*decoded)) {
    progress_.findings.push_back({*blob, inner.item, true});
  }
}

// What is left of "C:\\tom" may be a path, or JSON within a string. It has been read as the first; this reads it as the
// second, but only the words around each escape, so that source code does not cost a whole second pass.
void Scan::scan_escapes(bool is_whole) {
  const std::string_view text = get_decidable_text();
  if (depth_.escapes >= most_escape_levels || (!is_whole && text.size() < progress_.escapes_resume_at)) return;
  const size_t margin = std::max(matcher_.longest(), base64_line / 2) + 2 * longest_escape;
  // Past this, an escape may have been cut short.
  const size_t certain = text.size() - std::min(text.size(), longest_escape);
  size_t& done = progress_.escapes_scanned;
  size_t& sought = progress_.escapes_sought;
  for (size_t next = next_escape(text, sought);;) {
    sought = std::max(sought, std::min(next, certain));
    if (next == npos) return;
    const size_t first = next;
    size_t last = first;
    Span window{std::max(done, first - std::min(first, margin)), first};
    while (window.begin > done && !is_gap(text[window.begin - 1])) --window.begin;
    while (next != npos && next <= window.end + margin) {
      last = next;
      window.end = std::max(window.end, std::min(last + margin, text.size()));
      while (window.end < text.size() && !is_gap(text[window.end])) ++window.end;
      next = next_escape(text, last + 2);
    }
    if (!is_whole && window.end + margin >= certain) {
      progress_.escapes_resume_at = 2 * text.size() - window.begin;  // or a long window would be walked for each piece
      return;
    }
    Scan inner(matcher_, Syntax::escaped, {depth_.escapes + 1, depth_.blobs});
    if (partial_from_ && window.end == text.size())
      inner.mark_unfinished(window.of(text).substr(0, *partial_from_ - std::min(*partial_from_, window.begin)),
                            Syntax::escaped);
    for (Finding finding : inner.scan_layers(window.of(text))) {
      finding.span = {window.begin + finding.span.begin, window.begin + finding.span.end};
      // Away from the escapes nothing is new, and the window's edge may have cut a number short.
      if (finding.span.end >= first && finding.span.begin <= last + longest_escape)
        progress_.findings.push_back(finding);
    }
    done = window.end;
    sought = last + 2;
  }
}

std::vector<Finding> Scan::scan_layers(std::string_view source) {
  folded_.finish(source);
  std::vector<Finding>& findings = progress_.findings;
  for (const match::Match& match : matcher_.finish(std::move(progress_.search), folded_)) {
    if (match.id != blob_key && match.id != data_uri) {
      findings.push_back({match.span, match.id});
    } else if (depth_.blobs < most_blob_levels) {
      scan_blob(match);
    }
  }
  scan_escapes(true);
  if (partial_from_) {
    const std::string_view text = get_decidable_text();
    const size_t start = matcher_.find_partial_start(text, std::min(*partial_from_, text.size()));
    if (start < folded_.text().size()) findings.push_back({{start, folded_.text().size()}, partial_match});
  }
  std::ranges::sort(findings);
  findings.erase(std::unique(findings.begin(), findings.end()), findings.end());
  for (Finding& finding : findings) finding.span = folded_.source_of(finding.span);
  return std::move(findings);
}

void Scan::advance(std::string_view source) {
  folded_.advance(source);
  matcher_.advance(progress_.search, folded_);
  scan_escapes(false);
}

void Scan::restart() {
  folded_.restart();
  progress_ = {};
}

std::vector<Finding> Scan::finish(std::string_view source) {
  std::vector<Finding> findings = scan_layers(source);
  if (findings.size() < 2) return findings;
  std::ranges::sort(findings, {}, [](const Finding& each) { return std::tie(each.item, each.span); });
  std::vector<Finding> joined;
  for (const Finding& finding : findings) {
    if (joined.empty() || joined.back().item != finding.item || joined.back().span.end <= finding.span.begin) {
      joined.push_back(finding);
      continue;
    }
    joined.back().span.end = std::max(joined.back().span.end, finding.span.end);
    joined.back().in_blob &= finding.in_blob;
  }
  std::ranges::sort(joined);
  return joined;
}

std::optional<std::string> decode_blob(std::string_view written) {
  std::string base64(written);
  for (int level = 0; level <= most_escape_levels; ++level) {
    base64 = Folded(base64, Syntax::escaped).text();
    if (!base64.contains('\\')) break;
  }
  return decode_base64_text(base64);
}

}  // namespace papc::mediation
