// Which files each conversation has read in redacted form, and which file contents mediation has substituted.
#pragma once

#include "storage/label_store.h"

namespace papc {

class RedactionStore {
 public:
  explicit RedactionStore(Database& database) : database_(database) {}

  void add_substitution(const std::string& path, const std::string& fingerprint);
  bool is_substitution(const std::string& path, const std::string& fingerprint);
  void add_redaction(const ConversationKey& key, const std::string& path);
  bool was_redacted(const ConversationKey& key, const std::string& path);
  bool has_redactions(const ConversationKey& key);
  void remove_redactions(const ConversationKey& key);

 private:
  Database& database_;
};

}  // namespace papc
