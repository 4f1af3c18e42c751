#include "mediator/session/client_link.h"

namespace papc {

ClientLink::ClientLink(const ClientDescription& description, std::span<const ClientLink* const> running_links)
    : has_no_project_(description.has_no_project) {
  for (const ClientLink* link : running_links) {
    const auto& other = link->client_;
    if (other && other->uid == description.uid && other->pid == description.pid) client_ = other;
  }
  if (!client_) client_ = std::make_shared<Client>(description.uid, description.pid);
  client_->is_one_chat |= has_no_project_ || description.is_editor_window;
  // A chat outlives its window's process, and may have read data through a server that had no project then.
  if (description.is_editor_window) client_->conversations.insert("default");
}

std::string ClientLink::get_project_conversation() const {
  return has_no_project_ ? client_->project_conversation : "";
}

void ClientLink::add_conversation(const std::string& name) {
  if (!client_) return;
  client_->conversations.insert(name);
  if (has_no_project_) {
    has_no_project_ = name != client_->project_conversation;
  } else if (client_->project_conversation.empty() && name != "default") {
    client_->project_conversation = name;
  }
}

Label ClientLink::get_linked_label(const Conversations& conversations) const {
  Label linked;
  visit_linked(conversations, [&](const std::string& /*name*/, Label label) { linked |= label; });
  return linked;
}

std::set<std::string> ClientLink::find_linked_conversations(const Conversations& conversations, Label label) const {
  std::set<std::string> names;
  visit_linked(conversations, [&](const std::string& name, Label linked) {
    if (!(linked & label).empty()) names.insert(name);
  });
  return names;
}

// Until its project is known, the caller's chat could be any of the user's conversations.
void ClientLink::visit_linked(const Conversations& conversations,
                              const std::function<void(const std::string& name, Label label)>& visit) const {
  if (!client_ || !client_->is_one_chat) return;
  const auto& stored = conversations.stored();
  for (auto entry = stored.lower_bound({client_->uid}); entry != stored.end() && entry->first.uid == client_->uid;
       ++entry) {
    const auto& [key, conversation] = *entry;
    if (has_no_project_ || client_->conversations.contains(key.name)) visit(key.name, conversation.label);
  }
}

}  // namespace papc
