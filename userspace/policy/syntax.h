// Says why a file is not JSON. Nothing here quotes the file: the broken part may be an item's value.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policy/faults.h"

namespace papc::policy {

// What lies between the tokens that SAX reports: spaces, comments, and at most one ',' or ':'.
struct Gap {
  size_t end = 0;
  std::optional<size_t> separator;
};
Gap skip_gap(std::string_view text, size_t from);

// Just past the string that opens at `begin`.
size_t end_of_string(std::string_view text, size_t begin);
// Replaces each comma between a value and a closing bracket with a space, so offsets are unchanged.
std::string blank_trailing_commas(std::string_view text);

// Refuses what must not reach the parser.
void check_bytes(std::string_view text, Faults& faults);

struct ParseFailure {
  size_t accepted_start;  // the last token that the parser accepted
  size_t accepted_end;
  size_t stopped_at;
  std::string_view report;  // nlohmann's own message
};
void explain_syntax(std::string_view text, const ParseFailure& failure, Faults& faults);

}  // namespace papc::policy
