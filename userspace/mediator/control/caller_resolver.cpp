#include "mediator/control/caller_resolver.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace papc {

Label get_caller_clearance(const Policy& policy, const ipc::CallerIdentity& caller) {
  Label clearance;
  for (size_t index = 0; index < policy.principals.size(); ++index) {
    if (caller.principals.test(index)) clearance |= policy.principals[index].clearance;
  }
  return clearance;
}

std::string parse_name(const nlohmann::json& body, const std::string& key, const std::string& default_name) {
  std::string name = body.value(key, "");
  if (name.empty()) return default_name;
  if (!is_name(name)) throw Error("\"" + printable(name) + "\" cannot name a " + key, std::string("Use ") + name_rule);
  return name;
}

ConversationKey parse_own_conversation(const ControlRequest& request) {
  ConversationKey key{request.body.value("uid", request.uid), request.body.at("conversation")};
  if (request.uid != 0 && key.uid != request.uid)
    throw Error("only root may end or restore another user's conversation");
  return key;
}

// A caller inside a compartment is not trusted to name its client, and inherits its parent's conversation instead.
ClientLink CallerResolver::make_client_link(uint32_t uid, CompartmentId parent, const nlohmann::json& body) const {
  const int pid = body.value("client_pid", 0);
  if (pid == 0 || parent != CompartmentId{}) return {};
  std::vector<const ClientLink*> running_links;
  for (const Connection& connection : connections_) {
    if (const Session* session = connection.get_session()) running_links.push_back(&session->client_link());
  }
  return {{uid, pid, body.value("has_no_project", false), body.value("is_editor_window", false)}, running_links};
}

const Principal& CallerResolver::choose_principal(const ControlRequest& request) const {
  const std::string requested = parse_name(request.body, "principal", "");
  const auto& allowed = request.caller.principals;
  std::vector<std::string> names;
  for (size_t index = 0; index < policy_.principals.size(); ++index) {
    if (!allowed.test(index)) continue;
    const Principal& principal = policy_.principals[index];
    if (requested == principal.name || (requested.empty() && allowed.count() == 1)) return principal;
    names.push_back(principal.name);
  }
  if (names.empty()) {
    throw Error(fmt::format("no principal is bound to user {}", request.uid),
                "Add the user to a principal's \"users\" in the policy");
  }
  throw Error(
      requested.empty() ? "this user has several principals" : "this caller may not act as \"" + requested + "\"",
      fmt::format("Choose one with --as: {}", fmt::join(names, ", ")));
}

Identity CallerResolver::resolve_identity(const ControlRequest& request, const std::string& server) const {
  const CompartmentTracker* parent = trackers_.find(request.caller.compartment);
  if (request.caller.compartment != CompartmentId{} && parent == nullptr)
    throw Error("the caller's compartment has ended");
  const Principal& principal = choose_principal(request);
  std::string conversation = parent != nullptr
                                 ? parent->identity().conversation.name
                                 : make_client_link(request.uid, {}, request.body).get_project_conversation();
  if (conversation.empty()) conversation = parse_name(request.body, "conversation", "default");
  return {{request.uid, std::move(conversation)},
          &principal,
          static_cast<unsigned>(&principal - policy_.principals.data()),
          server,
          request.caller.home};
}

}  // namespace papc
