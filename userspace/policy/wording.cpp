#include "policy/wording.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace papc::policy {
namespace {

// Insertions, deletions, replacements and swaps of neighbours each count as one.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] =
          std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::string quote(std::string_view text) {
  size_t size = 200;
  if (text.size() <= size) return '"' + printable(text) + '"';
  while (size > 0 && !starts_character(text[size])) --size;
  return '"' + printable(text.substr(0, size)) + "...\"";
}

std::optional<std::string_view> nearest(std::string_view word, Words known) {
  // No valid word is this long, and the distance is quadratic.
  constexpr size_t longest = 80;
  if (word.size() > longest) return std::nullopt;
  std::optional<std::string_view> best;
  size_t to_beat = word.size() < 5 ? 2 : 3;
  for (const auto candidate : known) {
    const size_t distance = edit_distance(lower_case(word), lower_case(candidate.substr(0, longest)));
    if (distance < to_beat) {
      best = candidate;
      to_beat = distance;
    }
  }
  return best;
}

std::string suggest(std::string_view word, Words known) {
  if (const auto meant = nearest(word, known)) return "Did you mean " + quote(*meant) + "?";
  std::string list;
  for (const auto candidate : known) list.append(list.empty() ? "" : ", ").append(quote(candidate));
  return (known.size() == 1 ? "Use " : "Use one of ") + list;
}

}  // namespace papc::policy
