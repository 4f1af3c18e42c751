#include "seccomp/filter_builder.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

namespace papc {

FilterBuilder::FilterBuilder() : context_(seccomp_init(SCMP_ACT_ERRNO(ENOSYS)), seccomp_release) {
  if (!context_) fail("create a seccomp filter", ENOMEM);
  seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS));
  seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2);  // a binary search
}

void FilterBuilder::add_rule(uint32_t action, std::string_view names, const std::vector<scmp_arg_cmp>& conditions) {
  for (const std::string_view name : split(names, ' ')) {
    const int number = seccomp_syscall_resolve_name(std::string(name).c_str());
    if (number < 0) continue;
    const int result = seccomp_rule_add_array(context_.get(), action, number, conditions.size(), conditions.data());
    if (result < 0) fail("add a seccomp rule for " + std::string(name), -result);
  }
}

std::string FilterBuilder::compile_program() const {
  const Fd file(check(memfd_create("filter", MFD_CLOEXEC), "create a file in memory"));
  if (const int result = seccomp_export_bpf(context_.get(), file.get()); result < 0)
    fail("compile the filter", -result);
  lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get());
}

}  // namespace papc
