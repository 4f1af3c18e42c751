// What the kernel says that it offers, which anyone may read. Only a trial proves that it enforces.
#pragma once

#include <string>

#include "setup/finding.h"

namespace papc::setup {

// A text that cannot be read is empty.
struct KernelFacts {
  std::string release;
  std::string config;
  std::string active_modules;  // of security, with commas between them
  std::string seccomp_actions;
  std::string os_release;
  std::string cgroup_fault;  // why cgroup v2 cannot be used
  bool has_btf = false;
  bool has_namespaces = false;

  static KernelFacts read();
};

Findings check_kernel(const KernelFacts& facts);

}  // namespace papc::setup
