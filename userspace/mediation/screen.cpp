#include "mediation/screen.h"

#include <algorithm>
#include <ranges>

#include "mediation/base64.h"
#include "mediation/edit.h"
#include "mediation/scanner.h"

namespace papc {
namespace {

using namespace mediation;

bool is_line_break(char c) { return c == '\n' || c == '\r'; }

// Whether `at` is just past a full stop or the like. The dots in "a.example" and "1.5" end nothing.
bool ends_sentence(std::string_view text, size_t at) {
  const std::string_view before = text.substr(0, at);
  if (before.ends_with("。") || before.ends_with("！") || before.ends_with("？")) return true;
  return (before.ends_with('.') || before.ends_with('!') || before.ends_with('?')) && text.substr(at).starts_with(' ');
}

// What an instruction asks for often comes in the sentences after it, so the rest of its line goes too.
void widen_to_passages(std::string_view text, Edits& edits) {
  size_t covered = 0;  // no byte is walked twice
  for (Edit& edit : edits) {
    auto& [begin, end] = edit.span;
    const size_t match = begin;
    while (begin > covered && !is_line_break(text[begin - 1]) && !ends_sentence(text, begin)) --begin;
    while (begin < match && (text[begin] == ' ' || text[begin] == '\t')) ++begin;
    end = std::max(end, covered);
    while (end < text.size() && !is_line_break(text[end])) ++end;
    covered = end;
  }
}

}  // namespace

Screen::Screen(const Risk& risk) {
  match::Terms terms{.finds_partial = true};
  const auto add = [&](const std::vector<std::string>& patterns, Signal kind) {
    for (const std::string& pattern : patterns) terms.patterns.push_back({pattern, static_cast<unsigned>(kind), true});
  };
  add(risk.patterns.poison, Signal::poison);
  add(risk.patterns.instruction, Signal::instruction);
  add(risk.patterns.sensitive, Signal::sensitive);
  if (!terms.patterns.empty()) scanner_ = std::make_shared<Scanner>(std::move(terms));
}

Screening Screen::find(std::string_view json) const {
  Screening screening;
  if (!scanner_) return screening;
  const std::vector<Finding> findings = scanner_->find(json, match::Syntax::json);
  for (const Signal kind : {Signal::poison, Signal::instruction, Signal::sensitive}) {
    Edits matches;
    for (const Finding& finding : findings) {
      if (static_cast<Signal>(finding.item) != kind) continue;
      screening.kinds.insert(kind);
      if (finding.in_blob) {
        screening.passages.push_back({finding.span, kind, true});
      } else {
        matches.push_back({finding.span});
      }
    }
    if (matches.empty()) continue;
    for (const Edit& edit : fit_to_json(json, matches, widen_to_passages)) {
      screening.passages.push_back({edit.span, kind});
    }
  }
  std::ranges::sort(screening.passages);
  return screening;
}

size_t Screen::get_settled_size(std::string_view text, bool whole_lines) const {
  if (!scanner_) return text.size();
  const auto align = [&](size_t size) { return whole_lines ? text.substr(0, size).rfind('\n') + 1 : size; };
  const PrefixScan scan = scanner_->find_in_prefix(text, 0);
  size_t size = align(scan.settled_size);
  for (const Finding& finding : scan.findings | std::views::reverse) {
    if (finding.span.begin < size && size < finding.span.end) size = align(finding.span.begin);
  }
  return size;
}

std::string Screen::replace(std::string_view json, const std::vector<Passage>& passages, std::string_view placeholder) {
  Edits edits;
  for (const Passage& passage : passages) {
    edits.push_back({passage.span, passage.in_blob ? encode_base64(placeholder) : std::string(placeholder)});
  }
  return apply_edits(json, fit_to_json(json, join_overlaps(std::move(edits))));
}

}  // namespace papc
