// Compiles a seccomp filter that returns ENOSYS for each system call that has no rule.
#pragma once

#include <seccomp.h>

#include <memory>
#include <string>
#include <vector>

namespace papc {

inline scmp_arg_cmp match_masked(unsigned argument, uint64_t mask, uint64_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

// The kernel ignores the upper half of an int argument, so the filter must too.
inline scmp_arg_cmp match_int(unsigned argument, uint32_t value) { return match_masked(argument, UINT32_MAX, value); }

class FilterBuilder {
 public:
  FilterBuilder();

  // `names` are separated by spaces. Those that this architecture lacks are skipped.
  void add_rule(uint32_t action, std::string_view names, const std::vector<scmp_arg_cmp>& conditions = {});
  std::string compile_program() const;

 private:
  std::unique_ptr<void, void (*)(scmp_filter_ctx)> context_;
};

}  // namespace papc
