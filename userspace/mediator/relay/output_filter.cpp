#include "mediator/relay/output_filter.h"

#include <algorithm>
#include <utility>

namespace papc {
namespace {

constexpr std::chrono::milliseconds brief_timeout(30);
constexpr std::chrono::milliseconds brief_terminal_timeout(3);
constexpr std::chrono::seconds idle_timeout(2);

}  // namespace

OutputFilter::OutputFilter(ErrorBoundary& boundary, bool is_terminal, Event::Callback on_timeout)
    : is_terminal_(is_terminal), timer_(boundary.make_timer([this, on_timeout = std::move(on_timeout)] {
        last_expired_ = last_expired_ == Timeout::none ? Timeout::brief : Timeout::idle;
        has_new_timeout_ = true;
        if (last_expired_ == Timeout::brief) timer_->arm_after(idle_timeout);
        on_timeout();
      })) {}

std::string OutputFilter::redact(std::string bytes, bool has_ended, const Redaction& redaction,
                                 std::string_view recent_input) {
  std::string output;
  handled_ = std::exchange(has_new_timeout_, false) && bytes.empty() ? last_expired_ : Timeout::none;
  if (!bytes.empty()) {
    output = redactor_.write(std::move(bytes), redaction);
    restart_timer();
  } else if (handled_ == Timeout::brief) {
    output = is_terminal_ ? redactor_.flush_echo(recent_input, redaction) : redactor_.scan_deferred(redaction);
  } else if (handled_ == Timeout::idle) {
    output = redactor_.flush_idle(redaction);
  }
  if (has_ended) output += redactor_.finish(redaction);
  return output;
}

std::string OutputFilter::split_for_screening(std::string text, bool has_ended, const Screen* screen) {
  if (screen == nullptr && unscreened_.empty()) return text;
  if (text.empty() && !has_ended && handled_ == Timeout::none) return {};
  const bool was_empty = is_empty();
  unscreened_ += text;
  const bool is_full = unscreened_.size() > StreamRedactor::max_held_size;
  size_t size = 0;
  if (screen == nullptr || has_ended || handled_ == Timeout::idle || (handled_ == Timeout::brief && is_terminal_)) {
    size = unscreened_.size();
  } else if (handled_ == Timeout::brief || is_full) {
    size = screen->get_settled_size(unscreened_, false);
    if (is_full && size < StreamRedactor::max_held_size / 2) size = unscreened_.size();
  } else if (text.contains('\n') && unscreened_.size() >= unscreened_scan_size_ + unscreened_scan_size_ / 4) {
    size = screen->get_settled_size(unscreened_, true);
    unscreened_scan_size_ = unscreened_.size();
  }
  std::string output = unscreened_.substr(0, size);
  unscreened_.erase(0, size);
  unscreened_scan_size_ -= std::min(unscreened_scan_size_, size);
  if (was_empty) restart_timer();
  return output;
}

void OutputFilter::set_reading(bool is_reading) {
  if (std::exchange(is_reading_, is_reading) != is_reading) restart_timer();
}

std::string OutputFilter::remove_held() {
  std::string held = std::exchange(unscreened_, {}).append(redactor_.get_held());
  redactor_ = {};
  return held;
}

void OutputFilter::restart_timer() {
  last_expired_ = Timeout::none;
  has_new_timeout_ = false;
  if (is_reading_ && !is_empty()) {
    timer_->arm_after(is_terminal_ ? brief_terminal_timeout : brief_timeout);
  } else {
    timer_->disarm();
  }
}

}  // namespace papc
