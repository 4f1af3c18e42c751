// The policy's keys: checks a document against them, and resolves its names.
#pragma once

#include <string>

#include "policy/document.h"
#include "policy/faults.h"
#include "policy/policy.h"

namespace papc::policy {

// What a policy is compiled against, apart from its text.
struct Setting {
  using Values = std::map<std::string, std::vector<std::string>>;

  std::vector<std::string> owners_by_bit;  // of the policy in force. These keep their bits, and no other takes one
  Values values;                           // of each file that "values_from" names
  bool is_checked = false;  // it has compiled before, so `values` is given, and the host is not consulted
};

// Throws the faults, if there are any. `file` is absolute and normal.
Policy compile(const Node& root, const std::string& file, Setting& setting, Faults& faults);

}  // namespace papc::policy
