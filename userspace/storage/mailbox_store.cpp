#include "storage/mailbox_store.h"

namespace papc {
namespace {

constexpr int64_t max_message_count_per_recipient = 10'000;

}  // namespace

bool MailboxStore::is_full(const std::string& recipient) {
  return database_.prepare("SELECT 1 FROM letters WHERE recipient = ? LIMIT 1 OFFSET ?")
      .with(recipient, max_message_count_per_recipient - 1)
      .step();
}

void MailboxStore::add_message(const MailboxMessage& message) {
  database_.prepare("INSERT INTO letters VALUES (NULL, ?, ?, ?, ?, ?)")
      .with(message.recipient, message.sender, message.label, message.parent, message.text)
      .step();
}

std::vector<MailboxMessage> MailboxStore::list_messages(const std::string& recipient, int64_t limit) {
  std::vector<MailboxMessage> messages;
  Statement row = database_.prepare("SELECT * FROM letters WHERE recipient = ? ORDER BY id LIMIT ?");
  for (row.with(recipient, limit); row.step();)
    messages.push_back({row.integer(0), row.text(1), row.text(2), row.text(3), row.integer(4), row.text(5)});
  return messages;
}

void MailboxStore::remove_message(int64_t id) { database_.prepare("DELETE FROM letters WHERE id = ?").with(id).step(); }

std::string MailboxStore::find_recipient_of_owner(const std::string& owner) {
  Statement row = database_.prepare("SELECT recipient FROM letters WHERE instr(',' || label || ',', ',' || ? || ',')");
  return row.with(owner).step() ? row.text(0) : "";
}

}  // namespace papc
