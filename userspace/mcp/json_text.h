// JSON strings.
#pragma once

#include <string>
#include <string_view>

namespace papc::mcp {

// Bytes that are not UTF-8 become U+FFFD.
std::string quote(std::string_view text);
// `token` is a checked JSON string. One that holds half of a surrogate pair comes back as it is written.
std::string unquote(std::string_view token);

}  // namespace papc::mcp
