#include "mediation/base64.h"

#include <array>
#include <cstdint>

#include "matching/characters.h"

namespace papc::mediation {
namespace {

constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr uint8_t no_digit = 64;

constexpr auto digits = [] {
  std::array<uint8_t, 256> table{};
  table.fill(no_digit);
  for (uint8_t value = 0; value < no_digit; ++value) table.at(static_cast<unsigned char>(alphabet[value])) = value;
  table['-'] = 62;
  table['_'] = 63;
  return table;
}();

uint8_t digit(char c) { return digits[static_cast<unsigned char>(c)]; }

// Skips what is no digit.
std::string decode(std::string_view base64) {
  std::string bytes(base64.size() * 3 / 4, '\0');
  char* output = bytes.data();
  unsigned held = 0;
  unsigned count = 0;
  for (const char c : base64) {
    if (digit(c) == no_digit) continue;
    held = held << 6 | digit(c);
    if (count++ % 4 != 0) *output++ = static_cast<char>(held >> (-2 * count & 6));
  }
  bytes.resize(output - bytes.data());
  return bytes;
}

// Whether each character that starts before `end` is UTF-8 and not NUL.
bool is_text(std::string_view bytes, size_t end) {
  for (size_t at = 0; at < end;) {
    const auto [code, size] = match::read_utf8({bytes.data() + at, bytes.size() - at});
    if (code == 0 || (code >= 0x80 && size == 1)) return false;
    at += size;
  }
  return true;
}

}  // namespace

size_t base64_size(std::string_view text) {
  size_t size = 0;
  while (size < text.size() && (digit(text[size]) != no_digit || text[size] == ' ')) ++size;
  while (size < text.size() && text[size] == '=') ++size;
  while (size > 0 && text[size - 1] == ' ') --size;
  return size;
}

bool starts_as_binary(std::string_view text) {
  const std::string_view word = text.substr(0, std::min<size_t>(128, text.substr(0, 128).find(' ')));
  const std::string head = decode(word.substr(0, base64_size(word)));
  return head.size() > 3 && !is_text(head, head.size() - 3);  // the last character may have been cut
}

std::optional<std::string> decode_base64_text(std::string_view base64) {
  std::string bytes = decode(base64);
  if (!is_text(bytes, bytes.size())) return std::nullopt;
  return bytes;
}

std::string encode_base64(std::string_view bytes) {
  std::string base64;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    unsigned bits = 0;
    for (size_t i = 0; i < 3; ++i) bits = bits << 8 | (i < group.size() ? static_cast<unsigned char>(group[i]) : 0);
    for (size_t i = 0; i < 4; ++i) base64 += i <= group.size() ? alphabet[bits >> (18 - 6 * i) & 63] : '=';
  }
  return base64;
}

}  // namespace papc::mediation
