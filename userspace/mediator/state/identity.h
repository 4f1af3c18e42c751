// The conversation, principal and server that an action is attributed to.
#pragma once

#include "audit/record.h"
#include "ipc/user_requests.h"
#include "policy/policy.h"
#include "storage/label_store.h"

namespace papc {

struct Identity {
  ConversationKey conversation;
  const Principal* principal = nullptr;
  unsigned actor = 0;  // the principal's index
  std::string server;
  std::string home;
  CompartmentId session{};  // the first compartment of its session, if it has one

  Record record(RecordKind kind) const {
    return {.kind = kind,
            .uid = conversation.uid,
            .conversation = conversation.name,
            .principal = principal->name,
            .server = server};
  }
  // Looks its principal up in `policy`, which must contain it.
  void follow(const Policy& policy) {
    actor = policy.principal_index(principal->name).value();
    principal = &policy.principals[actor];
  }
  bool sees_only_abstractions() const { return principal->view == Principal::View::abstract; }
};

}  // namespace papc
