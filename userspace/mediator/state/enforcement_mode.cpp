#include "mediator/state/enforcement_mode.h"

#include "mediation/event.h"

namespace papc {

Destination EnforcementMode::get_effective_destination(const Destination& agent) const {
  return is_observing_ ? Destination{.label = get_effective_limit(agent.label), .is_own_agent = true} : agent;
}

bool EnforcementMode::waive_decision(Decision& decision, Label payload_label) const {
  if (!is_observing_) return false;
  decision = {.reason = decision.action != Action::allow ? decision.reason : "",
              .narrows = decision.narrows,
              .risk = decision.risk,
              .carries = payload_label,
              .items = decision.items,
              .unauthorised = decision.unauthorised};
  return true;
}

}  // namespace papc
