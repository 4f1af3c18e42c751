#include "mcp/line_reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace papc::mcp {

void LineReader::resize(size_t capacity) {
  buffer_.resize(capacity + line_padding);
  capacity_ = capacity;
}

std::span<char> LineReader::room() {
  if (start_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
    scanned_ -= start_;
    end_ -= std::exchange(start_, 0);
  }
  if (is_full()) {
    const size_t sufficient_capacity = limit_ + 2 * small_capacity;  // for the longest line
    resize(std::clamp(capacity_ * 2, small_capacity, capacity_ < sufficient_capacity ? sufficient_capacity : SIZE_MAX));
  }
  return {buffer_.data() + end_, capacity_ - end_};
}

void LineReader::finish() {
  if (start_ == end_ && !skipping_) return;
  room().front() = '\n';
  filled(1);
}

std::optional<Line> LineReader::next() {
  const std::string_view bytes(buffer_.data(), end_);
  const size_t newline = bytes.find('\n', scanned_);
  const bool complete = newline != std::string_view::npos;
  scanned_ = complete ? newline + 1 : end_;
  const std::string_view wire = bytes.substr(start_, scanned_ - start_);
  if (!skipping_ && wire.size() - (complete ? 1 : 0) > limit_) skipping_.emplace();
  if (complete || skipping_) start_ = scanned_;
  if (skipping_) skipping_->feed(wire);
  if (!complete) return {};
  if (skipping_) return Line{.too_long = std::exchange(skipping_, {})};
  return Line{wire.substr(0, wire.size() - (wire.ends_with("\r\n") ? 2 : 1)), wire};
}

void LineReader::shrink() {
  if (!is_large() || end_ - start_ > small_capacity / 2) return;
  room();
  resize(small_capacity);
}

}  // namespace papc::mcp
