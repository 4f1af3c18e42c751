// What is wrong with one policy file, and where.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace papc::policy {

// Positions stay byte offsets until they are shown, so that a clean file pays nothing for them.
class Faults {
 public:
  Faults(std::string_view text, std::string_view file);

  void add(size_t offset, const Error& fault);
  // Adds a fault past which nothing more is worth checking.
  void add_last(size_t offset, const Error& fault);
  void warn(size_t offset, const Error& warning);
  // Runs `step`, and files an Error from it under `offset`. Does nothing once checking has stopped.
  void attempt(size_t offset, const std::function<void()>& step);

  size_t count() const { return faults_.size(); }
  bool stopped() const { return stopped_; }
  // Throws one Error with a line for each fault, in the file's order.
  void throw_if_any() const;
  std::vector<std::string> warnings() const { return lines(warnings_); }
  size_t line_at(size_t offset) const;

 private:
  struct Note {
    size_t offset;
    std::string message;
  };
  bool ends_line(size_t at) const;
  std::vector<std::string> lines(std::vector<Note> notes) const;

  std::string_view text_;
  std::string file_;
  std::vector<Note> faults_;
  std::vector<Note> warnings_;
  bool stopped_ = false;
};

}  // namespace papc::policy
