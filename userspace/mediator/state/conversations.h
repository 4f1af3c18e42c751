// Each conversation's label, which covers all that its agent has received raw, and its lease terms.
#pragma once

#include <map>

#include "ipc/user_requests.h"
#include "policy/policy.h"
#include "storage/label_store.h"

namespace papc {

struct Conversation {
  Label label;
  Sources sources;
  std::map<std::string, LeaseTerm> terms;  // by LeaseTerm::owner

  bool is_narrowed() const { return terms.contains(""); }
};

class Conversations {
 public:
  // Throws if a stored conversation holds an owner that the policy lacks.
  Conversations(const Policy& policy, const std::string& directory);

  const Conversation& at(const ConversationKey& key) const;
  // The conversations that have a label or a term.
  const std::map<ConversationKey, Conversation>& stored() const { return stored_; }
  // The principal's clearance, with the conversation's grants.
  Label clearance(const ConversationKey& key, const Principal& principal) const;
  // `held` is the compartment's own label.
  ipc::LeaseRights get_lease(const ConversationKey& key, const Principal& principal, Label held) const;

  // These throw, and change nothing, if the disk cannot be written.
  void raise(const ConversationKey& key, Label by, const Sources& sources);
  void set_term(const ConversationKey& key, const LeaseTerm& term);
  void remove_term(const ConversationKey& key, const std::string& owner);
  void end(const ConversationKey& key);

 private:
  const Policy& policy_;
  LabelStore store_;
  std::map<ConversationKey, Conversation> stored_;
};

}  // namespace papc
