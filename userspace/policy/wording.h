// The pieces that messages about a policy share.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace papc::policy {

using Words = std::span<const std::string_view>;

// False for the later bytes of a UTF-8 sequence.
inline bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }
// ASCII only, whatever the locale.

// Text from the file, printable, in quotes, and cut short if it is long.
std::string quote(std::string_view text);
// The known word of which `word` is most likely a misspelling.
std::optional<std::string_view> nearest(std::string_view word, Words known);
// The remedy for a word that is not known: the nearest one, or else all of them.
std::string suggest(std::string_view word, Words known);

}  // namespace papc::policy
