// Mediates and annotates each server message, and forwards it once the conversation's label covers it.
#pragma once

#include "mediator/relay/call_outcome.h"
#include "mediator/relay/client_to_server_relay.h"

namespace papc {

class ServerToClientRelay {
 public:
  ServerToClientRelay(Relay& relay, ClientToServerRelay& to_server, GatedSink& to_client, GatedSink& errors);

  void advance(Backend& backend);
  // A server's stderr is an unlabelled sink, since clients log it.
  void write_to_stderr(Backend& backend, std::string_view text);

 private:
  // Returns false if the line must wait, and be passed again.
  bool try_forward(Backend& backend, const LineSource::Current& current);

  void reject_line(Backend& backend, const LineSource::Current& current);
  std::string get_visible_error(const CompartmentTracker& tracker, const std::string& fault) const;
  void fail_unanswered_calls(Backend& backend);
  TransferCheck check_message(Backend& backend, const mcp::Message& message, const Scanned& scanned, Label label) const;
  void record_redaction(Backend& backend, const mcp::Message& message);
  bool is_discarded(const Backend& backend, const mcp::Message& message) const;
  void commit_decision(Backend& backend, const mcp::Message& message, TransferCheck check,
                       const RaiseStatus& raise_status, LineForwarder& forwarder);
  std::optional<std::string> edit_message(Backend& backend, const mcp::Message& message, const CallOutcome& outcome,
                                          const Permit& permit);

  Relay& relay_;
  Session& session_;
  const RelayDependencies& deps_;
  ClientToServerRelay& to_server_;
  GatedSink& to_client_;
  GatedSink& errors_;
};

}  // namespace papc
