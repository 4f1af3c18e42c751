// The explanation of a refusal for an agent: the operation, the data that was read, the permitted abstraction, and the
// remedy.
#pragma once

#include <map>
#include <span>
#include <string>

#include "mediation/flow.h"
#include "policy/policy.h"

namespace papc {

struct Refusal {
  Flow flow;
  std::string held_file;  // for PAPC_HELD
  std::vector<int64_t> calls;
  bool shared = false;  // several calls were in flight, and any of them may have caused it

  // Programs routinely ignore the other refusals, such as an unwritable cache or an unreachable socket.
  bool concerns_a_label() const;
};

struct Situation {
  const Policy& policy;
  const Principal& principal;
  const std::string& conversation;
  const std::string& home;
  std::map<std::string, std::string> sources;  // where the conversation read each owner's data
  Label clearance;                             // with grants
  Label ceiling;
  bool narrowed;
  std::string_view request;  // the agent's own request, whose contents may be quoted back
};

struct Reason {
  std::string cause;
  std::string remedy;
};

Reason reason_for(const Situation& situation, const Refusal& refusal);
std::string explain(const Situation& situation, std::span<const Refusal> refusals);
// For a message that was not forwarded because the raise of its receiver to `label` was refused.
std::string explain_undelivered(const Situation& situation, Label label, papc_verdict verdict,
                                const std::string& held_file);

std::string_view verb_of(papc_op op);
std::string_view name_of(papc_verdict verdict);
std::string end_command(const std::string& conversation);

}  // namespace papc
