// A set of owners. Each bit is an index into one loaded policy's owners, so labels are stored by name instead.
#pragma once

#include <cstdint>

namespace papc {

class Label {
 public:
  constexpr Label() = default;
  constexpr explicit Label(uint64_t bits) : bits_(bits) {}
  static constexpr Label of_owner(unsigned index) { return Label(uint64_t{1} << index); }

  constexpr uint64_t bits() const { return bits_; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr bool within(Label other) const { return (*this - other).empty(); }

  constexpr bool operator==(const Label&) const = default;
  constexpr Label operator|(Label other) const { return Label(bits_ | other.bits_); }
  constexpr Label operator&(Label other) const { return Label(bits_ & other.bits_); }
  constexpr Label operator-(Label other) const { return Label(bits_ & ~other.bits_); }
  constexpr Label& operator|=(Label other) { return *this = *this | other; }

 private:
  uint64_t bits_ = 0;
};

}  // namespace papc
