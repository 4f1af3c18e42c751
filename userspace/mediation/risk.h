// The paper's risk score: Table 10's features, at Table 12's weights.
#pragma once

#include "mediation/event.h"
#include "mediation/screen.h"

namespace papc {

struct Content {
  bool unauthorised = false;  // an item or a label that its destination may not have
  bool forbidden = false;     // an item, in a channel or zone that it is forbidden
  EnumSet<Signal> signals;
};

double risk_of(const Risk::Weights& weights, const Transfer& transfer, const Content& content);
bool is_high_fanout(const Destination& destination);

}  // namespace papc
