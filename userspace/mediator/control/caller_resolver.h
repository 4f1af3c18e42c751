// Maps a request's caller to the principal and conversation that it acts as.
#pragma once

#include "mediator/control/dispatcher.h"
#include "mediator/session/tracker_registry.h"

namespace papc {

// The union of the clearances of all the principals that `caller` may act as.
Label get_caller_clearance(const Policy& policy, const ipc::CallerIdentity& caller);
// Returns the name at `key` of `body`, or `default_name` if there is none. Throws if it is not a valid name.
std::string parse_name(const nlohmann::json& body, const std::string& key, const std::string& default_name);
// The conversation that `request` names. Throws if it is another user's and the caller is not root.
ConversationKey parse_own_conversation(const ControlRequest& request);

class CallerResolver {
 public:
  CallerResolver(const Policy& policy, const TrackerRegistry& trackers, const ConnectionList& connections)
      : policy_(policy), trackers_(trackers), connections_(connections) {}

  Identity resolve_identity(const ControlRequest& request, const std::string& server) const;
  // `parent` is the compartment that the caller is in, or 0.
  ClientLink make_client_link(uint32_t uid, CompartmentId parent, const nlohmann::json& body) const;

 private:
  const Principal& choose_principal(const ControlRequest& request) const;

  const Policy& policy_;
  const TrackerRegistry& trackers_;
  const ConnectionList& connections_;
};

}  // namespace papc
