// Finds instructions and requests for details in content that should only be data.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "matching/span.h"
#include "policy/policy.h"

namespace papc {
namespace mediation {
class Scanner;
}

// One for each list of Risk::Patterns.
enum class Signal { poison, instruction, sensitive };

// From the start of a match's sentence to the end of its line, within its innermost JSON string.
struct Passage {
  Span span;
  Signal kind = Signal::poison;
  bool in_blob = false;  // the span is all of a base64 blob, whose decoded text holds the match

  auto operator<=>(const Passage&) const = default;
};

struct Screening {
  EnumSet<Signal> kinds;
  std::vector<Passage> passages;  // in order of position. Those of different kinds may overlap
};

class Screen {
 public:
  explicit Screen(const Risk& risk);

  // `json` has been validated.
  Screening find(std::string_view json) const;
  // `passages` are any of those that find() gave for `json`, in their order. The result is valid JSON.
  static std::string replace(std::string_view json, const std::vector<Passage>& passages, std::string_view placeholder);
  // The size of the longest prefix of `text`, the start of a stream, that ends inside no match or partial match.
  // With `whole_lines` it also ends with a line break.
  size_t get_settled_size(std::string_view text, bool whole_lines) const;

 private:
  std::shared_ptr<const mediation::Scanner> scanner_;  // null if there are no patterns
};

}  // namespace papc
