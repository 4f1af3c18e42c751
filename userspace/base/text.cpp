#include "base/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace papc {
namespace {

std::string in_hex(uint32_t number, size_t fewest_digits) {
  std::array<char, 8> digits{};
  const std::string hex(digits.data(), std::to_chars(digits.begin(), digits.end(), number, 16).ptr);
  return std::string(fewest_digits - std::min(fewest_digits, hex.size()), '0') + hex;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    utf8proc_int32_t point = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &point);
    if (size < 0) {
      shown += "\\x" + in_hex(static_cast<unsigned char>(text.front()), 2);
      text.remove_prefix(1);
      continue;
    }
    const auto category = utf8proc_category(point);
    if (category >= UTF8PROC_CATEGORY_ZL && category <= UTF8PROC_CATEGORY_CF) {  // Zl, Zp, Cc and Cf
      shown += "\\u" + in_hex(point, 4);
    } else {
      shown += point == '\\' ? "\\\\" : text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return shown;
}

bool is_utf8(std::string_view text) {
  return utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), nullptr, 0,
                            UTF8PROC_STABLE) >= 0;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    if (end > start) pieces.push_back(text.substr(start, end - start));
  }
  return pieces;
}

uint64_t to_number(std::string_view text, int base) {
  uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

std::string_view field_of(std::string_view lines, std::string_view key) {
  for (const auto line : split(lines, '\n')) {
    if (line.starts_with(key)) return line.substr(std::min(line.find_first_not_of(" \t", key.size()), line.size()));
  }
  return {};
}

void drop_byte_order_mark(std::string& text) {
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

bool is_name(std::string_view name) {
  const auto alphanumeric = [](unsigned char c) { return c < 0x80 && std::isalnum(c) != 0; };
  return !name.empty() && name.size() <= 64 && alphanumeric(name.front()) &&
         std::ranges::all_of(name, [&](char c) { return alphanumeric(c) || c == '_' || c == '-' || c == '.'; });
}

bool is_within(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) &&
         (directory == "/" || path.size() == directory.size() || path[directory.size()] == '/');
}

std::string rebase(std::string_view path, std::string_view from, std::string_view to) {
  if (path == from) return std::string(to);
  return std::string(to == "/" ? "" : to).append(path.substr(from == "/" ? 0 : from.size()));
}

std::string expand_home(std::string_view path, std::string_view home) {
  return path == "~" || path.starts_with("~/") ? rebase(path, "~", home) : std::string(path);
}

std::string_view parent_of(std::string_view path) { return path.substr(0, std::max<size_t>(path.rfind('/'), 1)); }

}  // namespace papc
