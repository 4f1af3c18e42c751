#include "policy/faults.h"

#include <algorithm>

#include "base/text.h"
#include "policy/limits.h"
#include "policy/wording.h"

namespace papc::policy {

Faults::Faults(std::string_view text, std::string_view file) : text_(text), file_(printable(file)) {}

void Faults::add(size_t offset, const Error& fault) {
  if (stopped_) return;
  faults_.push_back({offset, fault.what()});
  stopped_ = faults_.size() == max_faults;
}

void Faults::add_last(size_t offset, const Error& fault) {
  add(offset, fault);
  stopped_ = true;
}

void Faults::warn(size_t offset, const Error& warning) { warnings_.push_back({offset, warning.what()}); }

void Faults::attempt(size_t offset, const std::function<void()>& step) {
  if (stopped_) return;
  try {
    step();
  } catch (const Error& fault) {
    add(offset, fault);
  }
}

void Faults::throw_if_any() const {
  std::string message;
  for (const auto& line : lines(faults_)) message.append(message.empty() ? "" : "\n").append(line);
  if (!message.empty()) throw Error(message);
}

bool Faults::ends_line(size_t at) const {
  return text_[at] == '\n' || (text_[at] == '\r' && text_.substr(at, 2) != "\r\n");
}

size_t Faults::line_at(size_t offset) const {
  size_t line = 1;
  for (size_t at = 0; at < offset; ++at) line += ends_line(at) ? 1 : 0;
  return line;
}

// Sorting first lets one pass over the text place every note. Columns count characters, as editors do.
std::vector<std::string> Faults::lines(std::vector<Note> notes) const {
  std::ranges::stable_sort(notes, {}, &Note::offset);
  std::vector<std::string> shown;
  size_t at = 0;
  size_t line = 1;
  size_t column = 1;
  for (const auto& note : notes) {
    for (; at < note.offset; ++at) {
      if (ends_line(at)) {
        ++line;
        column = 1;
      } else if (starts_character(text_[at])) {
        ++column;
      }
    }
    shown.push_back(file_ + ":" + std::to_string(line) + ":" + std::to_string(column) + ": " + note.message);
  }
  return shown;
}

}  // namespace papc::policy
