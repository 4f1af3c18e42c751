// A client's subscriptions and log level, which are replayed to a replica that replaces the primary.
#pragma once

#include "mcp/request_id.h"
#include "mediator/relay/backend.h"

namespace papc {

class Subscriptions {
 public:
  explicit Subscriptions(mcp::Inspector& inspector) : inspector_(inspector) {}

  // Whether a Call of this method must store its whole request.
  static bool is_subscription_method(std::string_view method);
  // Call for each successful response.
  void handle_success(const Call& call);
  bool has_any(const Backend& primary) const;
  // Replays to `to` the requests that its label covers, and moves the subscriptions/listen calls.
  void transfer_to_replica(Backend& from, Backend& to);
  // Returns nullopt unless `message` is the response to a replayed request. Otherwise returns the lines to send in its
  // place: an update for each resource, since a change during the transfer was not reported.
  std::optional<std::string> consume_response(const Backend& backend, const mcp::Message& message);

 private:
  struct StoredRequest {
    std::string request;
    Label label;
  };

  mcp::Inspector& inspector_;
  std::map<std::string, StoredRequest> stored_requests_;  // by the resource, or "" for the log level
  size_t stored_bytes_ = 0;
  std::map<std::pair<CompartmentId, std::string>, std::string> pending_replays_;  // request id to those lines
  mcp::RequestIdGenerator request_ids_{"papc-repeat-"};
};

}  // namespace papc
