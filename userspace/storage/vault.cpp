#include "storage/vault.h"

#include "storage/checksums.h"

namespace papc {
namespace {

constexpr const char* vault_schema = R"(
  CREATE TABLE quarantine (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER, expires INTEGER, uid INTEGER, conversation TEXT, principal TEXT,
    server TEXT, tool TEXT, target TEXT, reason TEXT, items TEXT, label TEXT, owners TEXT, approved TEXT, released INTEGER,
    hash TEXT UNIQUE, size INTEGER, payload TEXT);
  CREATE INDEX quarantine_by_user ON quarantine (uid, size);
  CREATE INDEX quarantine_by_expiry ON quarantine (expires);
  CREATE TABLE letters (
    id INTEGER PRIMARY KEY AUTOINCREMENT, recipient TEXT, sender TEXT, label TEXT, parent INTEGER, text TEXT);
  CREATE INDEX letters_by_recipient ON letters (recipient);
  CREATE TABLE substitutions (path TEXT, fingerprint TEXT, PRIMARY KEY (path, fingerprint));
  CREATE TABLE redactions (uid INTEGER, conversation TEXT, path TEXT, PRIMARY KEY (uid, conversation, path));
)";

}  // namespace

Database open_vault(const std::string& directory) {
  return {get_path(directory, StoreFile::vault), database_format, vault_schema};
}

Vault::Vault(const std::string& directory) : database_(open_vault(directory)) {
  database_.execute("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON");
  database_.execute("CREATE INDEX IF NOT EXISTS quarantine_released ON quarantine (uid) WHERE released");
  track_changes(database_, directory, StoreFile::vault);
}

}  // namespace papc
