// One output stream of a compartment: its redactor, and the timeouts after which held bytes are flushed.
#pragma once

#include <string>
#include <string_view>

#include "mediation/stream_redactor.h"
#include "mediator/session/error_boundary.h"

namespace papc {

class OutputFilter {
 public:
  // The timeout that has expired since the last input.
  enum class Timeout { none, brief, idle };

  // `on_timeout` should lead to a call of redact().
  OutputFilter(ErrorBoundary& boundary, bool is_terminal, Event::Callback on_timeout);

  // Returns the next bytes of output. `bytes` may be empty. `recent_input` is what was last typed on the terminal.
  std::string redact(std::string bytes, bool has_ended, const Redaction& redaction, std::string_view recent_input = {});
  // Returns the next bytes of the redacted `text` that can be screened on their own. Call after redact().
  std::string split_for_screening(std::string text, bool has_ended, const Screen* screen);
  // Timeouts run only while the stream is being read, since backpressure is not a pause of the writer.
  void set_reading(bool is_reading);
  // Returns all that is held, partly unredacted.
  std::string remove_held();
  bool is_empty() const { return redactor_.get_held().empty() && unscreened_.empty(); }

 private:
  void restart_timer();

  StreamRedactor redactor_;
  std::string unscreened_;
  size_t unscreened_scan_size_ = 0;  // what the last scan left in unscreened_
  bool is_terminal_;
  bool is_reading_ = true;
  Timeout last_expired_ = Timeout::none;
  bool has_new_timeout_ = false;
  Timeout handled_ = Timeout::none;  // by the last call of redact()
  std::unique_ptr<Clock::Timer> timer_;
};

}  // namespace papc
