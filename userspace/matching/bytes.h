// Tests on ASCII, whatever the locale.
#pragma once

#include <string_view>

namespace papc::match {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
// NUL past either end, so that a neighbour can be tested without a bounds check. Index -1 wraps to past the end.
inline char byte_at(std::string_view text, size_t index) { return index < text.size() ? text[index] : '\0'; }

}  // namespace papc::match
