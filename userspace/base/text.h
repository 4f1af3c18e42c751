// Text and paths, as bytes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace papc {

// `text` as valid UTF-8 on one line: controls, direction overrides, backslashes and stray bytes become escapes.
std::string printable(std::string_view text);

bool is_utf8(std::string_view text);
inline constexpr std::string_view byte_order_mark = "\ufeff";
void drop_byte_order_mark(std::string& text);
// Of ASCII letters alone.
std::string lower_case(std::string_view text);

// The pieces between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);
// The number that `text` starts with, or 0.
uint64_t to_number(std::string_view text, int base = 10);
// What follows `key` and its blanks on the line that starts with it, as in the kernel's status files.
std::string_view field_of(std::string_view lines, std::string_view key);

// Whether `name` is fit to name an owner, principal, server or conversation.
bool is_name(std::string_view name);
inline constexpr const char* name_rule = "1 to 64 letters, digits, '_', '-' or '.', starting with a letter or digit";

// Whether `path` is `directory` or lies below it. Both are absolute and normal.
bool is_within(std::string_view path, std::string_view directory);
// `path`, which is within `from`, as it is named when `from` is called `to`.
std::string rebase(std::string_view path, std::string_view from, std::string_view to);
// Replaces the "~" of a `path` that is "~" or starts with "~/" by `home`. Returns any other `path` unchanged.
std::string expand_home(std::string_view path, std::string_view home);
// The parent of "/" is "/".
std::string_view parent_of(std::string_view path);

}  // namespace papc
