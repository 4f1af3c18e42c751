// Relates the servers that one MCP client process starts, where their conversation names alone would separate one chat.
//
// VS Code starts a user-level server in the home directory and cannot pass it the open folder, and a window with
// several folders starts servers of several projects.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>

#include "mediator/state/conversations.h"

namespace papc {

// What a caller reports about the client process that started it.
struct ClientDescription {
  uint32_t uid = 0;
  int pid = 0;
  bool has_no_project = false;
  bool is_editor_window = false;
};

class ClientLink {
 public:
  ClientLink() = default;
  // Joins those of the running sessions' links that have the same client.
  ClientLink(const ClientDescription& description, std::span<const ClientLink* const> running_links);

  // For a caller with no project, the conversation of its client's first project server, or else empty.
  std::string get_project_conversation() const;
  // Call with each conversation that the caller joins.
  void add_conversation(const std::string& name);
  // The labels of the other conversations that the caller's chat may have read from.
  Label get_linked_label(const Conversations& conversations) const;
  // The conversations that contribute any of `label` to that.
  std::set<std::string> find_linked_conversations(const Conversations& conversations, Label label) const;

 private:
  struct Client {
    uint32_t uid;
    int pid;
    bool is_one_chat = false;  // false for an orchestrator, whose conversations stay independent
    std::string project_conversation;
    std::set<std::string> conversations;
  };

  void visit_linked(const Conversations& conversations,
                    const std::function<void(const std::string& name, Label label)>& visit) const;

  std::shared_ptr<Client> client_;
  bool has_no_project_ = false;
};

}  // namespace papc
