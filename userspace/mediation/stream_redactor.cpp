#include "mediation/stream_redactor.h"

#include <algorithm>
#include <utility>

#include "matching/characters.h"
#include "matching/partial_values.h"

namespace papc {
namespace {

// Whether a word or number starts at an offset depends on the bytes before it.
constexpr size_t context_size = 64;
constexpr size_t max_size_scanned_per_write = 4096;

bool is_blank_byte(unsigned char byte) { return byte <= ' '; }

// A full-screen program's output ends with one, as a line does with a line break.
bool ends_with_control_sequence(std::string_view text) {
  const size_t start = text.rfind("\x1b[");
  return start != std::string_view::npos && text.find_first_not_of("0123456789;<=>? ", start + 2) == text.size() - 1;
}

// For an unquoted number that is the value of a JSON key: the quote, as the key has it. Otherwise empty.
std::string_view get_json_quote(std::string_view text, Span span) {
  if (span.of(text).find_first_not_of("0123456789.") != std::string_view::npos) return {};
  std::string_view before = text.substr(0, span.begin);
  if (before.ends_with(' ')) before.remove_suffix(1);
  if (before.ends_with(R"(\":)")) return R"(\")";
  return before.ends_with("\":") ? "\"" : "";
}

}  // namespace

std::string StreamRedactor::write(std::string bytes, const Redaction& redaction) {
  if (redaction.decision_engine.detector().longest_match() == 0)
    return buffer_.empty() ? std::move(bytes) : finish(redaction) + bytes;
  buffer_ += bytes;
  deferred_size_ += bytes.size();
  const size_t rescan_size = buffer_.size() - deferred_size_;
  if (rescan_size > max_size_scanned_per_write && deferred_size_ < rescan_size / 4) return {};
  return scan_deferred(redaction);
}

std::string StreamRedactor::scan_deferred(const Redaction& redaction) {
  if (std::exchange(deferred_size_, 0) == 0) return {};
  const Detector& detector = redaction.decision_engine.detector();
  PrefixScan scan = detector.find_in_prefix(buffer_, settled_size_);
  if (buffer_.size() - scan.settled_size > max_held_size)
    scan = detector.find_in_prefix(buffer_, buffer_.size() - max_held_size / 2);
  std::string output = emit(std::move(scan.findings), scan.settled_size, redaction);
  const size_t erased_size = scan.settled_size - std::min(scan.settled_size, context_size);
  buffer_.erase(0, erased_size);
  settled_size_ = scan.settled_size - erased_size;
  output_size_ -= erased_size;
  return output;
}

std::string StreamRedactor::flush_echo(std::string_view recent_input, const Redaction& redaction) {
  std::string output = scan_deferred(redaction);
  const std::string_view held = get_held();
  if (!held.empty() &&
      (is_shorter_than_head() || std::ranges::all_of(held, is_blank_byte) || recent_input.ends_with(held)))
    output += emit_all(redaction);
  return output;
}

std::string StreamRedactor::flush_idle(const Redaction& redaction) {
  std::string output = scan_deferred(redaction);
  if (get_held().empty()) return output;
  if (is_shorter_than_head()) return output + emit_all(redaction);
  if (!is_blank_byte(buffer_.back()) && !ends_with_control_sequence(buffer_)) return output;
  // A pattern such as `key=.*` or `user.*key` never ends, and would replace or delay all later output.
  const Detector& detector = redaction.decision_engine.detector();
  Detector::Findings findings = detector.find_in_text(buffer_);
  const size_t last_visible = buffer_.find_last_not_of(" \t\r\n");
  const bool ends_in_match =
      std::ranges::any_of(findings, [&](const Finding& finding) { return finding.span.end > last_visible; });
  output += emit(std::move(findings), buffer_.size(), redaction);
  if (ends_in_match || buffer_.size() - settled_size_ > detector.longest_match()) *this = {};
  return output;
}

std::string StreamRedactor::finish(const Redaction& redaction) {
  std::string output = get_held().empty() ? "" : emit_all(redaction);
  *this = {};
  return output;
}

// Outputs the input up to `end`, or to the end of a match that starts before it.
std::string StreamRedactor::emit(Detector::Findings findings, size_t end, const Redaction& redaction) {
  std::erase_if(findings,
                [&](const Finding& finding) { return finding.span.end <= output_size_ || finding.span.begin >= end; });
  std::string output;
  const auto copy_until = [&](size_t offset) {
    if (offset > output_size_) output.append(buffer_, output_size_, offset - output_size_);
    output_size_ = std::max(output_size_, offset);
  };
  for (const mediation::Edit& edit :
       redaction.decision_engine.get_edits(buffer_, std::move(findings), redaction.destination, redaction.carries)) {
    copy_until(edit.span.begin);
    const std::string_view quote = get_json_quote(buffer_, edit.span);
    output.append(quote).append(edit.text).append(quote);
    output_size_ = edit.span.end;
    if (redaction.has_replaced != nullptr) *redaction.has_replaced = true;
  }
  copy_until(end);
  return output;
}

std::string StreamRedactor::emit_all(const Redaction& redaction) {
  return emit(redaction.decision_engine.detector().find_in_text(buffer_), buffer_.size(), redaction);
}

bool StreamRedactor::is_shorter_than_head() const {
  return match::count_characters(std::string_view(buffer_).substr(settled_size_)) < match::PartialValues::head_length;
}

}  // namespace papc
