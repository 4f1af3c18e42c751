// Messages between principals that have not been received yet.
#pragma once

#include "storage/database.h"

namespace papc {

struct MailboxMessage {
  int64_t id = 0;
  std::string recipient;
  std::string sender;
  std::string label;   // owner names, joined by commas
  int64_t parent = 0;  // the id of the audit record of the send
  std::string text;
};

class MailboxStore {
 public:
  explicit MailboxStore(Database& database) : database_(database) {}

  bool is_full(const std::string& recipient);
  void add_message(const MailboxMessage& message);
  // Returns the oldest `limit` messages.
  std::vector<MailboxMessage> list_messages(const std::string& recipient, int64_t limit);
  void remove_message(int64_t id);
  // Returns the recipient of any message whose label includes `owner`, or "".
  std::string find_recipient_of_owner(const std::string& owner);

 private:
  Database& database_;
};

}  // namespace papc
