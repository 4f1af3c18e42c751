#include "mediator/relay/line_forwarder.h"

namespace papc {

void LineForwarder::forward(Permit /*permit*/, const mcp::Message& message, std::optional<std::string> replacement) {
  if (replacement) return add_replacement(std::move(*replacement));
  elements_.push_back({message.text});
}

void LineForwarder::substitute_error(const Denial& /*denial*/, std::string response) {
  add_replacement(std::move(response));
}

void LineForwarder::add_replacement(std::string text) {
  wire_ = {};
  if (!text.empty()) elements_.push_back({.replacement = std::move(text)});
}

void LineForwarder::flush() && {
  if (elements_.empty()) return;
  if (!wire_.empty()) return sink_.lend(wire_);
  std::string line;
  for (Element& element : elements_) {
    std::string text = element.replacement ? std::move(*element.replacement) : std::string(element.original);
    if (line.empty()) {
      line = std::move(text);
    } else {
      line.append(",").append(text);
    }
  }
  if (is_batch_) line.insert(0, "[").append("]");
  sink_.write(std::move(line.append("\n")));
}

}  // namespace papc
