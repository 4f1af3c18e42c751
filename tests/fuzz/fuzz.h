// What the fuzz targets share.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace papc::fuzz {

inline std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// The input, with a run of filler in place of each byte 1 and the byte after it, so that short inputs cross buffers'
// ends.
inline std::string stretched(std::string_view input) {
  std::string text;
  for (size_t i = 0; i < input.size(); ++i) {
    if (input[i] != 1 || i + 1 == input.size() || text.size() > 1 << 17) {
      text += input[i];
    } else {
      const size_t size = static_cast<uint8_t>(input[++i]);
      text.append(size * size / 2, size % 2 == 0 ? 'x' : ' ');
    }
  }
  return text;
}

// Takes values from the front of an input, and zeros once it is used up. GCC has no FuzzedDataProvider.
struct Input {
  std::string_view rest;

  std::string_view take(size_t size) {
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(taken.size());
    return taken;
  }
  uint64_t number(size_t bytes = 1) {
    uint64_t value = 0;
    for (const char byte : take(bytes)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }
  std::string_view text() { return take(number()); }
};

// Ends the run, so that libFuzzer keeps the input, unless `property` holds.
inline void require(bool holds, const char* property) {
  if (holds) return;
  (void)std::fprintf(stderr, "broken property: %s\n", property);
  std::abort();
}

}  // namespace papc::fuzz
