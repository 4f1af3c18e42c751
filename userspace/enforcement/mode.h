// Decides whether the supervisor enforces a verdict, or with --observe only reports it.
#pragma once

#include "rule.h"

namespace papc {

class SupervisorMode {
 public:
  explicit SupervisorMode(bool is_observing) : is_observing_(is_observing) {}

  // If false, no mount is made read-only, no file is masked and no connection is reset.
  bool is_enforcing() const { return !is_observing_; }
  // `is_always_refused` is as papc_always_refused() gives it.
  bool permits(papc_verdict verdict, bool is_always_refused = false) const {
    return verdict == PAPC_ALLOW || (is_observing_ && !is_always_refused);
  }

 private:
  bool is_observing_;
};

}  // namespace papc
