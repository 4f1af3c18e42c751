// What `papc doctor` reports. Its texts are fit to print.
#pragma once

#include <string>
#include <vector>

namespace papc::setup {

struct Finding {
  enum class Status {
    ok,
    note,     // nothing is wrong, or it could not be checked
    warning,  // papc holds less than the person may think
    fault,
  };

  std::string check;
  Status status = Status::ok;
  std::string detail;
  std::string remedy;
};

using Findings = std::vector<Finding>;

}  // namespace papc::setup
