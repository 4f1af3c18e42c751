// A policy's text, parsed.
#pragma once

#include "policy/compile.h"

namespace papc::policy {

std::string read_source(const std::string& file);

class Source {
 public:
  // Throws the first fault in the encoding or the syntax.
  Source(std::string bytes, const std::string& file);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  Policy compile(Setting& setting);

  // The rest are for a source that has compiled. This is the line of one entry of a top-level list or object.
  size_t line_of(std::string_view section, size_t entry) const;
  size_t line_of(std::string_view section) const;
  const std::string& text() const { return text_; }
  const Node::Object& sections() const { return std::get<Node::Object>(root_.content); }

 private:
  std::string text_;
  std::string file_;
  Faults faults_;
  Node root_;
};

}  // namespace papc::policy
