// One client message, from its arrival until it is forwarded or denied.
#pragma once

#include "mcp/catalogue.h"
#include "mcp/request_id.h"
#include "mediation/release_call.h"
#include "mediator/relay/backend_pool.h"
#include "mediator/session/transfer_check.h"

namespace papc {

// The state that the two directions of an MCP session share.
struct Relay {
  const RelayDependencies& deps;
  Session& session;
  const Server& server;
  BackendPool& pool;
  mcp::Catalogue catalogue;
  Redactions redactions{deps.vault.redactions, deps.hash, session.identity().conversation};
  mcp::RequestIdGenerator released_call_ids{"papc-"};
};

class PendingClientMessage {
 public:
  // `label` is the client's label when the message arrived. `scanned` may be empty.
  PendingClientMessage(Relay& relay, mcp::Message message, Label label, Scanned scanned);
  // For a message that papc has rebuilt in place of the client's.
  PendingClientMessage(Relay& relay, mcp::OwnedMessage rebuilt, Label label);
  PendingClientMessage(const PendingClientMessage&) = delete;
  PendingClientMessage& operator=(const PendingClientMessage&) = delete;

  // Copies the message out of the line buffer, so that it can be queued.
  void copy_message();
  // Returns false while a lookup is pending. The session steps when that completes.
  bool decide();

  const mcp::Message& message() const { return message_; }
  bool is_rebuilt() const { return is_rebuilt_; }
  // Requires that decide() has returned true.
  TransferCheck& get_check() { return check_.value(); }
  // The safe view to forward in place of the message, if there is one.
  const std::optional<mcp::OwnedMessage>& replacement() const { return replacement_; }
  bool only_reads() const { return tool_ != nullptr && tool_->effect == Effect::read; }
  const std::vector<std::string>& targets() const { return targets_; }
  // Stores the hash of a safe view that is about to be written, so that a later one may replace it, and the new path of
  // a moved redacted file.
  void record_file_changes();

  std::optional<Clock::TimePoint> grace_deadline;

 private:
  std::vector<std::string> get_argument_strings(const mcp::Message& message,
                                                const std::vector<std::string>& pointers) const;
  std::optional<Destination> find_target_destination(size_t target) const;
  Destination get_destination() const;
  void reset_decision();
  void set_payload(TransferRequest& request) const;
  bool may_overwrite_redacted_file() const;
  bool may_reach_forbidden_destination(const Item& item) const;
  void check_transfer();
  bool resolve_targets();
  ReleasedArguments make_released_arguments() const;
  bool fetch_argument_names();
  void build_replacement();
  void build_released_call();
  void check_existing_content();
  void check_redacted_files();

  Relay& relay_;
  const RelayDependencies& deps_;
  const Identity& identity_;
  mcp::Message message_;
  std::unique_ptr<std::string> bytes_;
  Label label_;
  const Tool* tool_ = nullptr;
  std::optional<Tool> unlisted_tool_;  // what `tool_` points to if the server has a profile that lacks the tool
  std::vector<std::string> targets_;
  bool is_home_relative_ = false;  // one of `targets_` was given as "~/..."
  std::vector<ipc::ResolvedPath> resolved_targets_;
  uint64_t generation_;  // of the policy that `check_` was decided under
  std::optional<std::set<std::string>> fetched_argument_names_;
  bool is_rebuilt_ = false;
  bool is_resolving_ = false;
  bool is_decided_ = false;
  std::string recipient_;
  Scanned scanned_;
  std::optional<TransferCheck> check_;
  std::optional<mcp::OwnedMessage> replacement_;
  CallbackGuard callback_guard_;
};

// The message's numeric ids and progress token, which are exempt from item matching.
std::vector<std::string_view> get_numeric_ids(const mcp::Message& message);

}  // namespace papc
