// One file or socket operation of a compartment, as an engine reported it.
#pragma once

#include <optional>
#include <string>

#include "ipc/user_requests.h"
#include "policy/model/enforcement_policy.h"

namespace papc {

struct Flow {
  CompartmentId compartment;
  Label label;  // the compartment's, before the operation
  Label object_label;
  papc_op op;
  papc_verdict verdict;
  bool raised;
  bool is_address;
  bool raise_only;  // the network programs report the operation itself
  uint32_t pid;
  std::string process;
  std::string object;
  uint32_t traits = 0;
  bool let_through = false;  // in spite of its verdict
  std::string source;        // the existing name of a rename or link
  Label source_label;
  bool is_audited = true;
  std::optional<uid_t> reporter_uid;  // the user whose worker or init reported it; none for the kernel
};

// The zone of a path, by its flags in the kernel's table.
inline Zone get_zone(papc_place place) {
  if ((place.flags & PAPC_EXTERNAL) != 0) return Zone::external;
  return (place.flags & PAPC_SHARED) != 0 ? Zone::shared : Zone::private_;
}

}  // namespace papc
