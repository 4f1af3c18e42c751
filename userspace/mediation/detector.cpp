#include "mediation/detector.h"

#include <algorithm>
#include <set>

#include "mediation/base64.h"
#include "mediation/edit.h"
#include "mediation/scanner.h"
#include "policy/item_terms.h"

namespace papc {
namespace {

using namespace mediation;

// A blob with `items` replaced within it.
std::string replace_in_blob(const Detector& detector, std::string_view written, const std::set<unsigned>& items,
                            const Detector::TextFor& text_for) {
  const std::string text = decode_blob(written).value_or("");
  Detector::Findings findings = detector.find_in_text(text);
  std::erase_if(findings, [&](const Finding& finding) { return !items.contains(finding.item); });
  // If it no longer reads as it did when it was scanned, none of it is kept.
  if (findings.empty()) return encode_base64(text_for(*items.begin()));
  return encode_base64(detector.replace_in_text(text, findings, text_for));
}

Edits edits_for(const Detector& detector, std::string_view source, Detector::Findings findings,
                const Detector::TextFor& text_for) {
  std::ranges::stable_sort(findings, {},
                           [](const Finding& each) { return std::pair(each.span.begin, ~each.span.end); });
  Edits edits;
  for (auto next = findings.begin(); next != findings.end();) {
    const unsigned first = next->item;
    Span span = next->span;
    bool all_in_blob = true;
    std::set<unsigned> items;
    for (; next != findings.end() && next->span.begin < span.end; ++next) {
      span.end = std::max(span.end, next->span.end);
      all_in_blob &= next->in_blob;
      items.insert(next->item);
    }
    edits.push_back(
        {span, all_in_blob ? replace_in_blob(detector, span.of(source), items, text_for) : text_for(first)});
  }
  return edits;
}

}  // namespace

Detector::Detector(const std::vector<Item>& items) {
  if (items.empty()) return;
  match::Terms terms = policy::terms_of(items);
  terms.in_pieces = true;
  terms.finds_partial = true;
  scanner_ = std::make_shared<Scanner>(std::move(terms));
}

Detector::Findings Detector::find(std::string_view json, const Scanned& earlier) const {
  if (earlier.scanner == scanner_ && earlier.json.data() == json.data() && earlier.json.size() == json.size())
    return earlier.findings;
  return scanner_ ? scanner_->find(json, match::Syntax::json) : Findings();
}

Detector::Findings Detector::find_in_text(std::string_view text) const {
  return scanner_ ? scanner_->find(text, match::Syntax::plain) : Findings();
}

std::string Detector::replace(std::string_view json, const Findings& findings, const TextFor& text_for) const {
  return apply_edits(json, fit_to_json(json, edits_for(*this, json, findings, text_for)));
}

std::string Detector::replace_in_text(std::string_view text, const Findings& findings, const TextFor& text_for) const {
  return apply_edits(text, fit_to_text(text, edits_for(*this, text, findings, text_for)));
}

PrefixScan Detector::find_in_prefix(std::string_view text, size_t settled_size) const {
  return scanner_ ? scanner_->find_in_prefix(text, settled_size) : PrefixScan{{}, text.size()};
}

Edits Detector::get_edits(std::string_view text, Findings findings, const TextFor& text_for) const {
  return edits_for(*this, text, std::move(findings), text_for);
}

size_t Detector::longest_match() const {
  constexpr size_t escape_size = 6;
  return scanner_ ? scanner_->longest() * escape_size : 0;
}

EarlyScan::EarlyScan() = default;
EarlyScan::~EarlyScan() = default;

void EarlyScan::advance(const Detector& detector, std::string_view start) {
  if (scanner_ != detector.scanner_) {
    scan_ = detector.scanner_ ? std::make_unique<Scan>(*detector.scanner_, match::Syntax::json) : nullptr;
    scanner_ = detector.scanner_;
  }
  if (scan_) scan_->advance(start);
}

Scanned EarlyScan::finish(std::string_view json) {
  return scan_ ? Scanned{scanner_, json, scan_->finish(json)} : Scanned();
}

void EarlyScan::restart() {
  if (scan_) scan_->restart();
}

void EarlyScan::shrink() {
  scan_.reset();
  scanner_.reset();
}

}  // namespace papc
