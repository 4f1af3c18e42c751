#pragma once

#include <string>

#include "mcp/message.h"

namespace papc::mcp {

// A line, kept for as long as the views into it.
class Inspected {
 public:
  explicit Inspected(const std::string& text)
      : padded_(text + std::string(line_padding, '\n')),
        line(padded_.data(), text.size()),
        found(Inspector().inspect({.text = line})) {}
  Inspected(const Inspected&) = delete;
  Inspected& operator=(const Inspected&) = delete;

  const Message& message() const { return found.messages.at(0); }

 private:
  std::string padded_;

 public:
  std::string_view line;
  Inspection found;
};

}  // namespace papc::mcp
