// A fixed-size Bloom filter of the paths that a compartment has opened. It has false positives, and no false negatives.
#pragma once

#include <bitset>
#include <string>

namespace papc {

class OpenedPaths {
 public:
  // With `is_new_name`, any file opened earlier may now be below `path`.
  void add(std::string_view path, bool is_new_name);
  bool may_have_any_within(std::string_view path) const;

 private:
  void insert(uint64_t hash);
  bool contains(uint64_t hash) const;

  std::bitset<1 << 17> bits_;
  std::string last_directory_;
};

}  // namespace papc
