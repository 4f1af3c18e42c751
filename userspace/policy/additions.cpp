#include "policy/additions.h"

#include <fmt/format.h>

#include <algorithm>

namespace papc::policy {

std::string with_additions(const Source& source, const std::map<std::string, std::vector<Addition>>& additions) {
  const auto& sections = source.sections();
  const std::string_view newline = !source.text().contains("\r\n") ? "\n" : "\r\n";
  std::map<size_t, std::string, std::greater<>> insertions;
  for (const auto& [key, entries] : additions) {
    if (entries.empty()) continue;
    const auto section = std::ranges::find(sections, key, &Member::key);
    const bool has_entries = section != sections.end() && !std::get<Node::List>(section->value.content).empty();
    std::string lines;
    for (const Addition& each : entries) {
      lines += fmt::format("{0}    // {1}{0}    {2}{3}", newline, each.comment, each.entry,
                           has_entries || &each != &entries.back() ? "," : "");
    }
    if (section != sections.end()) {
      insertions[section->value.offset + 1] = lines;
    } else {
      insertions[sections.back().offset] += fmt::format("\"{0}\": [{1}{2}  ],{2}  ", key, lines, newline);
    }
  }
  std::string text = source.text();
  for (const auto& [offset, inserted] : insertions) text.insert(offset, inserted);
  return text;
}

}  // namespace papc::policy
