#include "mediator/state/conversations.h"

#include <fmt/core.h>

#include "base/error.h"
#include "rule.h"

namespace papc {

Conversations::Conversations(const Policy& policy, const std::string& directory) : policy_(policy), store_(directory) {
  for (auto& [key, sources] : store_.load()) {
    Conversation& conversation = stored_[key];
    for (const auto& [owner, source] : sources) {
      const auto label = policy.owner_label(owner);
      if (!label) {
        throw Error(
            fmt::format(
                "the conversation \"{}\" of user {} holds data of \"{}\", an owner that the policy no longer has",
                key.name, key.uid, owner),
            fmt::format("Put the owner back, and remove it after `papc conversation end {} --user {}`", key.name,
                        key.uid));
      }
      conversation.label |= *label;
    }
    conversation.sources = std::move(sources);
  }
  for (const auto& [key, term] : store_.load_terms()) stored_[key].terms[term.owner] = term;
}

const Conversation& Conversations::at(const ConversationKey& key) const {
  static const Conversation clean;
  const auto found = stored_.find(key);
  return found == stored_.end() ? clean : found->second;
}

Label Conversations::clearance(const ConversationKey& key, const Principal& principal) const {
  Label cleared = principal.clearance;
  for (const auto& [owner, term] : at(key).terms) cleared |= policy_.owner_label(owner).value_or(Label());
  return cleared;
}

ipc::LeaseRights Conversations::get_lease(const ConversationKey& key, const Principal& principal, Label held) const {
  ipc::LeaseRights lease{clearance(key, principal)};
  if (!at(key).is_narrowed()) return lease;
  const auto& removed = policy_.lease.remove;
  if (removed.contains(Right::raises)) lease.clearance = lease.clearance & (at(key).label | held);
  lease.denied_traits =
      (removed.contains(Right::external) ? PAPC_EXTERNAL : 0) | (removed.contains(Right::shared) ? PAPC_SHARED : 0);
  return lease;
}

void Conversations::set_term(const ConversationKey& key, const LeaseTerm& term) {
  store_.set_term(key, term);
  stored_[key].terms[term.owner] = term;
}

void Conversations::remove_term(const ConversationKey& key, const std::string& owner) {
  store_.remove_term(key, owner);
  Conversation& conversation = stored_[key];
  conversation.terms.erase(owner);
  if (conversation.terms.empty() && conversation.label.empty()) stored_.erase(key);
}

void Conversations::raise(const ConversationKey& key, Label by, const Sources& sources) {
  Sources added;
  for (const std::string& owner : policy_.names(by - at(key).label))
    added[owner] = sources.contains(owner) ? sources.at(owner) : "";
  store_.add(key, added);
  Conversation& conversation = stored_[key];
  conversation.label |= by;
  conversation.sources.merge(added);
}

void Conversations::end(const ConversationKey& key) {
  store_.clear(key);
  stored_.erase(key);
}

}  // namespace papc
