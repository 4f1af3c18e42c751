// The paper's measures of propagation, as docs/report.md defines them.
#pragma once

#include <unordered_map>

#include "report/entry.h"

namespace papc::report {

struct Measures {
  uint64_t raw_exposure = 0;
  uint64_t external_exposure = 0;
  uint64_t cascade_size = 0;
  uint64_t cascade_depth = 0;
  int64_t privilege_reach = 0;
  double cost = 0;
};

class Meter {
 public:
  // Takes records in order. Returns the record's depth in a cascade, from 1, or 0 if it is in none.
  uint64_t add(const Entry& entry);
  const Measures& measures() const { return measures_; }

 private:
  Measures measures_;
  std::unordered_map<int64_t, uint64_t> depth_after_;  // for each record that descends from an exposure
};

}  // namespace papc::report
