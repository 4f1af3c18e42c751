// Mediates and routes each client message, and forwards it once the receiver's label covers it.
#pragma once

#include <deque>

#include "mediator/relay/line_forwarder.h"
#include "mediator/relay/pending_client_message.h"

namespace papc {

class ClientToServerRelay {
 public:
  ClientToServerRelay(Relay& relay, Fd from_client, GatedSink& to_client);

  void advance();
  // Whether the client has closed its input, and all its messages have been handled.
  bool is_done() const { return is_done_; }
  size_t get_buffered_bytes() const { return from_client_.get_buffered_bytes() + queued_bytes_; }
  // Registers a server's request, and returns the id to send to the client.
  std::string add_server_request(const Backend& backend, const mcp::Message& request);
  // For a server's cancellation of its own request. Returns the client's id for it, or "" if there is none.
  std::string remove_server_request(const Backend& backend, std::string_view id);
  // Whether remove_server_request() would return an id.
  bool has_server_request(const Backend& backend, std::string_view id) const;

 private:
  struct ServerRequest {
    CompartmentId backend;
    std::string id;         // the server's
    std::string client_id;  // the client's
    bool is_roots_request;
  };
  using MessageQueue = std::deque<std::unique_ptr<PendingClientMessage>>;

  void handle_line(const LineSource::Current& current);
  std::unique_ptr<PendingClientMessage> make_pending_message(const mcp::Message& message, const Scanned& scanned);
  bool try_forward_batch(const LineSource::Current& current);
  void reject_line(const LineSource::Current& current);
  bool is_routine(const mcp::Message& message) const;
  // Returns false if the message must wait. `wire` is its line, or empty if that cannot be lent to the sink.
  bool try_forward(PendingClientMessage& pending_message, std::string_view wire);
  bool handle_cancellation(const mcp::Message& message);
  Backend* find_task_owner(const mcp::Message& message) const;
  Backend* find_default_receiver(const mcp::Message& message) const;
  BackendPool::Route route(PendingClientMessage& pending_message);
  bool waits_for_lower_calls(PendingClientMessage& pending_message, const Backend& backend);
  void commit_decision(PendingClientMessage& pending_message, Backend& backend, LineForwarder& forwarder,
                       const std::string& explanation = {});
  void send_refusal(const mcp::Message& message, const std::string& text);
  void track_message(PendingClientMessage& pending_message, Backend& backend, const Permit& permit);
  std::map<std::string, ServerRequest>::const_iterator find_server_request(const Backend& backend,
                                                                           std::string_view id) const;

  Relay& relay_;
  Session& session_;
  const RelayDependencies& deps_;
  GatedSink& to_client_;
  LineSource from_client_;
  std::unique_ptr<Clock::Timer> grace_timer_;
  MessageQueue ordered_;
  MessageQueue urgent_;  // responses, cancellations and task requests, which a waiting call may depend on
  size_t queued_bytes_ = 0;
  std::map<std::string, ServerRequest> server_requests_;  // by the client's id
  mcp::RequestIdGenerator replica_request_ids_{"papc-"};
  bool has_started_session_ = false;
  bool is_done_ = false;
};

// The error text for the sender of a malformed line.
std::string describe_rejection(std::string_view sender, const std::string& fault);
Record make_malformed_record(const CompartmentTracker& tracker, RecordKind direction, const std::string& fault);
Record make_message_record(const CompartmentTracker& tracker, RecordKind direction, const mcp::Message& message);
void send_error_to_server(Backend& backend, std::string_view id, const std::string& text);

}  // namespace papc
