// Conversations' labels and leases on disk. A change has reached the disk when its call returns.
#pragma once

#include <map>
#include <string>

#include "storage/database.h"

namespace papc {

struct ConversationKey {
  uint32_t uid = 0;
  std::string name;

  auto operator<=>(const ConversationKey&) const = default;
};

// How each owner's data came in, by owner's name.
using Sources = std::map<std::string, std::string>;

// A change to a conversation's rights.
struct LeaseTerm {
  std::string owner;  // whose clearance is granted; empty for a narrowing
  std::string cause;
  int64_t since = 0;  // seconds since 1970
  int64_t until = 0;  // 0 is until the conversation ends
};

Database open_labels(const std::string& directory);

class LabelStore {
 public:
  explicit LabelStore(const std::string& directory);

  std::map<ConversationKey, Sources> load();
  void add(const ConversationKey& key, const Sources& sources);
  std::multimap<ConversationKey, LeaseTerm> load_terms();
  void set_term(const ConversationKey& key, const LeaseTerm& term);
  void remove_term(const ConversationKey& key, const std::string& owner);
  // Both its label and its terms.
  void clear(const ConversationKey& key);

 private:
  Database database_;
};

}  // namespace papc
