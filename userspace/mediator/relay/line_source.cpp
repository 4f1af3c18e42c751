#include "mediator/relay/line_source.h"

#include "mediator/relay/dependencies.h"

namespace papc {
namespace {

// Large messages arrive in bursts, so their buffers are kept for this long.
constexpr std::chrono::seconds shrink_delay(1);
// A longer line is parsed and scanned incrementally as it arrives. For a shorter one, the handoff to the worker costs
// more than the scan.
constexpr size_t min_long_line_bytes = 65536;
// Deciding on a message and recording it costs about as much as reading this many bytes.
constexpr size_t line_cost_bytes = 8192;

// The part of the line that the audit's `hash` covers. Empty for a batch.
std::string_view get_payload(const mcp::Inspection& inspection) {
  if (inspection.messages.size() != 1) return {};
  const mcp::Message& message = inspection.messages.front();
  if (message.method == "tools/call") return message.arguments;
  if (!message.result.empty()) return message.result;
  return message.params.empty() ? message.text : message.params;
}

}  // namespace

LineSource::LineSource(const RelayDependencies& deps, ErrorBoundary& boundary, Fd fd, StreamOwner* owner,
                       const Event::Callback& on_read, Event::Callback on_large)
    : deps_(deps),
      owner_(owner),
      on_read_(boundary.wrap(on_read)),
      scan_(deps.loop, deps.scan_worker, deps.hash, on_read_),
      shrink_timer_(boundary.make_timer([this] {
        if (!is_listening_) return shrink_timer_->arm_after(shrink_delay);
        shrink();
        on_read_();  // so that the session reports its new size
      })),
      source_(deps.loop, std::move(fd), boundary.wrap([this, then = on_read, large = std::move(on_large)] {
        const bool was_large = reader_.is_large();
        read();
        if (reader_.is_large() && !was_large) large();
        then();
      }),
              owner) {}

// The inspector is shared, and would otherwise retain the memory allocated for this source.
LineSource::~LineSource() {
  if (reader_.is_large()) deps_.inspector.shrink();
}

void LineSource::read() {
  if (reader_.must_move()) scan_.pause();
  const std::span<char> room = reader_.room();
  const size_t size = source_.read(room.first(std::min(room.size(), bytes_a_turn)));
  reader_.filled(size);
  if (source_.ended()) {
    scan_.pause();
    reader_.finish();
  }
  if ((reader_.is_large() || is_long_line_started_) && (size >= 4096 || !shrink_timer_->is_armed()))
    shrink_timer_->arm_after(shrink_delay);
}

void LineSource::shrink() {
  scan_.pause();
  reader_.shrink();
  deps_.inspector.shrink();
  if (is_long_line_started_) return;
  syntax_ = mcp::SyntaxCheck();
  scan_.shrink();
  scan_copy_bytes_ = 0;
}

void LineSource::process_partial_line(std::string_view start) {
  if (start.size() < min_long_line_bytes) return;
  if (!std::exchange(is_long_line_started_, true)) {
    syntax_.restart();
    scan_.restart(deps_.decision_engine.detector());
  }
  if (syntax_.fault().empty()) scan_.advance(start);
  syntax_.advance(start);
  if (!deps_.policy.items.empty()) scan_copy_bytes_ = std::max(scan_copy_bytes_, start.size());
}

void LineSource::inspect(mcp::Line line) {
  process_partial_line(line.text);
  mcp::Inspection found =
      is_long_line_started_ ? mcp::Inspector::inspect(line, syntax_) : deps_.inspector.inspect(line);
  is_scan_pending_ = is_long_line_started_ && found.fault.empty();
  is_scan_pending_ ? scan_.finish(line.text, get_payload(found), hashes_always_) : scan_.pause();
  current_ = {std::move(line), std::move(found)};
  charge_for_line();
}

// One read can hold thousands of lines, so each is charged to the user's turn.
void LineSource::charge_for_line() {
  if (owner_ == nullptr) return;
  if (owner_->get_allowance() > 0) return owner_->charge(line_cost_bytes);
  awaits_turn_ = true;
  listen(false);
  owner_->wait_for_turn(callback_guard_.guard([this, on_read = on_read_] {
    awaits_turn_ = false;
    owner_->charge(line_cost_bytes);
    on_read();
  }));
}

const LineSource::Current* LineSource::peek() {
  while (!current_) {
    auto line = reader_.next();
    if (!line) {
      process_partial_line(reader_.unfinished());
      return nullptr;
    }
    if (line->too_long || line->text.find_first_not_of(" \t") != std::string_view::npos) inspect(std::move(*line));
    is_long_line_started_ = false;
  }
  if (awaits_turn_) return nullptr;
  if (is_scan_pending_) {
    auto scanned = scan_.consume_result();
    if (!scanned) return nullptr;
    current_->scanned = std::move(*scanned);
    is_scan_pending_ = false;
  }
  return &*current_;
}

void LineSource::listen(bool on) {
  is_listening_ = on && !is_scan_pending_ && !awaits_turn_;
  source_.listen(is_listening_);
}

}  // namespace papc
