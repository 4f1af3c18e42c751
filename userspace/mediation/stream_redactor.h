// Replaces items in a byte stream. The output does not depend on how the input is split into writes, and only a suffix
// that may be part of an item is held back.
#pragma once

#include <string>
#include <string_view>

#include "mediation/decision_engine.h"

namespace papc {

// These may differ between calls, as after a reload.
struct Redaction {
  const DecisionEngine& decision_engine;
  const Destination& destination;
  Label& carries;                // gains the owners of the items that are output raw
  bool* has_replaced = nullptr;  // if not null, is set when an item is replaced
};

// Each call returns the next bytes of output. If a flush outputs the start of an item, the rest is still replaced.
class StreamRedactor {
 public:
  // A partial match that grows past this size is no longer tracked.
  static constexpr size_t max_held_size = 1 << 20;

  std::string write(std::string bytes, const Redaction& redaction);
  // Scans what write() has deferred: while much is held, it waits for enough input to amortise a scan.
  std::string scan_deferred(const Redaction& redaction);
  // For a terminal. Outputs the held bytes if they are at most two characters, blank, or the echo of `recent_input`.
  std::string flush_echo(std::string_view recent_input, const Redaction& redaction);
  // For a writer that may be waiting for an answer. Outputs the held bytes unless they end inside a word and are more
  // than two characters.
  std::string flush_idle(const Redaction& redaction);
  // The stream has ended.
  std::string finish(const Redaction& redaction);

  // Input that has not been output, unredacted.
  std::string_view get_held() const { return std::string_view(buffer_).substr(output_size_); }

 private:
  std::string emit(Detector::Findings findings, size_t end, const Redaction& redaction);
  std::string emit_all(const Redaction& redaction);
  bool is_shorter_than_head() const;

  std::string buffer_;        // context, then the unsettled input
  size_t settled_size_ = 0;   // of the context
  size_t output_size_ = 0;    // of the part that has been output. Exceeds settled_size_ after a flush
  size_t deferred_size_ = 0;  // of the suffix that has not been scanned
};

}  // namespace papc
