// Installs a compiled seccomp filter.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <string>

#include "base/error.h"

namespace papc {

// Returns the result of seccomp(2), which is a descriptor if `flags` has SECCOMP_FILTER_FLAG_NEW_LISTENER.
inline long install_seccomp_program(std::string program, unsigned flags) {
  const sock_fprog filter{static_cast<unsigned short>(program.size() / sizeof(sock_filter)),
                          reinterpret_cast<sock_filter*>(program.data())};
  return check(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter), "install the seccomp filter");
}

// The action that `program`, from libseccomp, returns for `call`.
uint32_t run_seccomp_program(std::string_view program, const seccomp_data& call);

}  // namespace papc
