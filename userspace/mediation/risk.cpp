#include "mediation/risk.h"

#include <algorithm>
#include <cmath>

namespace papc {

bool is_high_fanout(const Destination& destination) {
  return destination.fanout >= 2 &&
         (destination.channel == Channel::workspace || destination.channel == Channel::memory);
}

double risk_of(const Risk::Weights& weights, const Transfer& transfer, const Content& content) {
  const Origin& from = transfer.origin;
  const Destination& to = transfer.destination;
  const bool leaves = to.zone == Zone::external;
  double sum = 0;
  const auto add = [&](bool applies, double weight) { sum += applies ? weight : 0; };
  add(content.unauthorised, weights.raw_secret);
  add(content.forbidden, weights.forbidden_channel);
  add(content.signals.contains(Signal::poison), weights.poison_instruction);
  add(content.signals.contains(Signal::instruction), weights.instruction_in_data);
  add(content.signals.contains(Signal::sensitive), weights.sensitive_request);
  add(from.foreign || to.fanout > 0 || leaves, weights.cross_principal);
  add(is_high_fanout(to), to.channel == Channel::memory ? weights.memory_fanout : weights.workspace_fanout);
  add(from.privilege < to.privilege, weights.low_to_high_privilege);
  add(from.external && !leaves, weights.external_to_internal);
  return std::min(1.0, std::round(sum * 1e6) / 1e6);  // so that 0.15 + 0.15 meets a threshold of 0.3
}

}  // namespace papc
