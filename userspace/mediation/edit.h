// Replaces spans of a text so that any JSON, at any depth of strings, stays valid.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "matching/span.h"

namespace papc::mediation {

struct Edit {
  Span span;
  std::string text;
};

// Edits are in order and do not overlap.
using Edits = std::vector<Edit>;

// May move the edits of one string, given decoded. That string is not itself JSON.
using Adjust = std::function<void(std::string_view text, Edits& edits)>;

// The edits as they must be made to valid JSON: each within one token, escaped for its depth, and turning a number into
// a string. One that spans several tokens puts its text in the first, and empties its part of the others.
Edits fit_to_json(std::string_view json, const Edits& edits, const Adjust& adjust = nullptr);
// The same for any bytes, which may happen to be JSON or JSON Lines.
Edits fit_to_text(std::string_view text, const Edits& edits, const Adjust& adjust = nullptr);

// Joins what overlaps in `edits`, which are sorted by their start. The first one's text stands for them all.
Edits join_overlaps(Edits edits);
std::string apply_edits(std::string_view text, const Edits& edits);

}  // namespace papc::mediation
