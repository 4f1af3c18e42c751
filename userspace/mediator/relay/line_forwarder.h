// Writes the committed messages of one line to their receiver, in either direction.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mcp/message.h"
#include "mediator/session/gated_sink.h"
#include "mediator/session/transfer_check.h"

namespace papc {

// Call one of forward(), substitute_error() and drop() for each message of the line, in order, and then flush().
class LineForwarder {
 public:
  // `wire` is the line with its terminator, or empty if its buffer cannot be lent to `sink`.
  LineForwarder(GatedSink& sink, std::string_view wire, bool is_batch)
      : sink_(sink), wire_(wire), is_batch_(is_batch) {}

  // Forwards `replacement`, or with nullopt, `message` unchanged.
  void forward(Permit permit, const mcp::Message& message, std::optional<std::string> replacement);
  // Sends `response`, which papc composed, in place of a denied message. An empty one is dropped.
  void substitute_error(const Denial& denial, std::string response);
  void drop() { wire_ = {}; }
  void flush() &&;

 private:
  struct Element {
    std::string_view original;
    std::optional<std::string> replacement;
  };

  void add_replacement(std::string text);

  GatedSink& sink_;
  std::string_view wire_;  // cleared once the line differs from it
  bool is_batch_;
  std::vector<Element> elements_;
};

}  // namespace papc
