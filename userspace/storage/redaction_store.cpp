#include "storage/redaction_store.h"

namespace papc {

void RedactionStore::add_substitution(const std::string& path, const std::string& fingerprint) {
  database_.prepare("INSERT OR IGNORE INTO substitutions VALUES (?, ?)").with(path, fingerprint).step();
}

bool RedactionStore::is_substitution(const std::string& path, const std::string& fingerprint) {
  return database_.prepare("SELECT 1 FROM substitutions WHERE path = ? AND fingerprint = ?")
      .with(path, fingerprint)
      .step();
}

void RedactionStore::add_redaction(const ConversationKey& key, const std::string& path) {
  database_.prepare("INSERT OR IGNORE INTO redactions VALUES (?, ?, ?)").with(int64_t{key.uid}, key.name, path).step();
}

bool RedactionStore::was_redacted(const ConversationKey& key, const std::string& path) {
  return database_.prepare("SELECT 1 FROM redactions WHERE uid = ? AND conversation = ? AND path = ?")
      .with(int64_t{key.uid}, key.name, path)
      .step();
}

bool RedactionStore::has_redactions(const ConversationKey& key) {
  return database_.prepare("SELECT 1 FROM redactions WHERE uid = ? AND conversation = ?")
      .with(int64_t{key.uid}, key.name)
      .step();
}

void RedactionStore::remove_redactions(const ConversationKey& key) {
  database_.prepare("DELETE FROM redactions WHERE uid = ? AND conversation = ?")
      .with(int64_t{key.uid}, key.name)
      .step();
}

}  // namespace papc
