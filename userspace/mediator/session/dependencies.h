// What the session layer is constructed with. Each referenced object outlives every session.
#pragma once

#include "mediator/state/lease_manager.h"
#include "storage/keyed_hash.h"
#include "storage/vault.h"

namespace papc {

class TrackerRegistry;

// For deciding on one payload and recording the decision.
struct TransferDependencies {
  EnforcementMode mode;
  Clock& clock;
  const Policy& policy;
  const DecisionEngine& decision_engine;
  const KeyedHash& hash;
  Conversations& conversations;
  LeaseManager& leases;
  Vault& vault;
  AuditWriter& audit;
};

// For running compartments too.
struct SessionDependencies : TransferDependencies {
  Loop& loop;
  SupervisorClient& supervisor;
  TrackerRegistry& trackers;
};

}  // namespace papc
