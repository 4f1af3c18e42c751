// One direction of an MCP connection: its lines, inspected, one at a time.
#pragma once

#include "base/stream.h"
#include "mcp/message.h"
#include "mediator/relay/line_scan.h"
#include "mediator/session/error_boundary.h"

namespace papc {

struct RelayDependencies;

class LineSource {
 public:
  struct Current {
    mcp::Line line;
    mcp::Inspection found;
    Scanned scanned;  // of a large line
  };

  // `on_read` runs when peek() may return a line, and `on_large` when a message first exceeds the small buffer.
  LineSource(const RelayDependencies& deps, ErrorBoundary& boundary, Fd fd, StreamOwner* owner,
             const Event::Callback& on_read, Event::Callback on_large);
  ~LineSource();

  // The next non-blank line, or null. It is unchanged until pop(), and its bytes are valid until listen(true).
  const Current* peek();
  void pop() { current_.reset(); }
  void listen(bool on);
  // Has the worker hash each long line, and not only one that holds an item. For lines that will be withheld.
  void set_hashes_always(bool hashes_always) { hashes_always_ = hashes_always; }
  bool ended() const { return source_.ended() && !current_; }
  // The allocated size of the input buffer and the syntax check, plus the size of the copy that is scanned for items.
  size_t get_buffered_bytes() const {
    return reader_.get_capacity() + syntax_.get_allocated_bytes() + scan_copy_bytes_;
  }
  void widen() const { source_.widen(); }

 private:
  void read();
  void process_partial_line(std::string_view start);
  void inspect(mcp::Line line);
  void charge_for_line();
  void shrink();

  const RelayDependencies& deps_;
  StreamOwner* owner_;
  Event::Callback on_read_;
  mcp::LineReader reader_;
  mcp::SyntaxCheck syntax_;
  LineScan scan_;
  bool is_long_line_started_ = false;  // `syntax_` and `scan_` have received the start of a line
  std::optional<Current> current_;
  bool is_scan_pending_ = false;  // of the current line
  bool awaits_turn_ = false;      // likewise
  size_t scan_copy_bytes_ = 0;
  bool is_listening_ = true;
  bool hashes_always_ = false;
  std::unique_ptr<Clock::Timer> shrink_timer_;
  Source source_;
  CallbackGuard callback_guard_;
};

}  // namespace papc
