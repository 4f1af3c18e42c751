#include "setup/server_entry.h"

namespace papc::setup {

std::string_view spacing_before(std::string_view text, size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const std::string_view unindented = before.substr(0, before.find_last_not_of(" \t") + 1);
  for (const std::string_view line_break : {"\r\n", "\n", "\r"}) {
    if (unindented.ends_with(line_break)) return before.substr(unindented.size() - line_break.size());
  }
  return " ";
}

}  // namespace papc::setup
