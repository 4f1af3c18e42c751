#include "mediator/relay/line_scan.h"

namespace papc {
namespace {

constexpr size_t max_step_bytes = 65536;

}  // namespace

LineScan::LineScan(Loop& loop, Worker& worker, const KeyedHash& keyed_hash, Event::Callback on_done)
    : keyed_hash_(keyed_hash),
      loop_(loop),
      on_done_(callback_guard_.guard(std::move(on_done))),
      task_(worker, [this] { return step(); }) {}

void LineScan::restart(const Detector& detector) {
  pause();
  detector_ = detector;
  scan_.restart();
  scanned_ = 0;
  found_ = {};
  hash_.reset();
}

void LineScan::publish(Input input) {
  {
    const std::lock_guard lock(mutex_);
    input_ = input;
  }
  task_.resume();
}

std::optional<Scanned> LineScan::consume_result() {
  const std::lock_guard lock(mutex_);
  return std::exchange(result_, {});
}

void LineScan::shrink() {
  pause();
  detector_.reset();
  scan_.shrink();
}

bool LineScan::scan_chunk(const Input& input) {
  if (!scanned_) return false;
  try {
    scanned_ = std::min(input.text.size(), *scanned_ + max_step_bytes);
    scan_.advance(*detector_, input.text.substr(0, *scanned_));
    if (*scanned_ < input.text.size()) return true;
    if (!input.is_whole) return false;
    found_ = scan_.finish(input.text);
    if (input.hashes_always || !found_.findings.empty()) hash_.emplace(keyed_hash_);
    hashed_size_ = 0;
  } catch (const std::exception&) {
    scan_.shrink();  // with no result, the decision engine scans the line itself and reports the error
  }
  scanned_.reset();
  return false;
}

bool LineScan::hash_chunk(std::string_view payload) {
  if (!hash_) return false;
  const std::string_view chunk = payload.substr(hashed_size_, max_step_bytes);
  hash_->update(chunk);
  hashed_size_ += chunk.size();
  if (hashed_size_ < payload.size()) return true;
  found_.payload_hash = {payload.size(), hash_->finish()};
  hash_.reset();
  return false;
}

bool LineScan::step() {
  std::unique_lock lock(mutex_);
  const Input input = input_;
  lock.unlock();
  if (scan_chunk(input)) return true;
  if (!input.is_whole) return false;
  if (hash_chunk(input.payload)) return true;
  lock.lock();
  result_ = std::exchange(found_, {});
  input_.is_whole = false;
  loop_.defer(on_done_);
  return false;
}

}  // namespace papc
