// The connection to vault.db, and the three stores that share it. A change is durable when its call returns.
#pragma once

#include "storage/mailbox_store.h"
#include "storage/quarantine_store.h"
#include "storage/redaction_store.h"

namespace papc {

Database open_vault(const std::string& directory);

class Vault {
  Database database_;

 public:
  explicit Vault(const std::string& directory);
  Vault(const Vault&) = delete;
  Vault& operator=(const Vault&) = delete;

  QuarantineStore quarantine{database_};
  MailboxStore mailbox{database_};
  RedactionStore redactions{database_};
};

}  // namespace papc
