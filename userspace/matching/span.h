// A range of bytes within a text.
#pragma once

#include <compare>
#include <cstddef>
#include <string_view>

namespace papc {

struct Span {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
  std::string_view of(std::string_view text) const { return text.substr(begin, size()); }
  auto operator<=>(const Span&) const = default;
};

}  // namespace papc
