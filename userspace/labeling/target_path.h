// Resolves a path argument of a tool call to the file that a server would open for it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace papc {

// Returns `name` in NFC, with each space separator as U+0020. The official filesystem server treats a missing name as
// the existing one with the same normal form. A name that is not UTF-8 is returned unchanged.
std::string normalize_file_name(std::string_view name);

// Returns the canonical form of the absolute `path`, which need not exist. Returns nullopt if the lookup fails, or if
// the result depends on whether ".." is applied before or after symbolic links, where servers differ.
std::optional<std::string> resolve_target_path(std::string_view path);

}  // namespace papc
