// papc's own tools/list, for the argument names of a released call when no clean server has listed them to the client.
#pragma once

#include <string>

#include "mcp/catalogue.h"
#include "mcp/request_id.h"
#include "mediator/session/error_boundary.h"

namespace papc {

class Backend;

class ToolListQuery {
 public:
  // `on_done` runs from the event loop when the last page has come, or the query has timed out.
  ToolListQuery(Backend& backend, ErrorBoundary& boundary, mcp::Inspector& inspector, Event::Callback on_done);

  // Starts the query on the first call, with `meta` as the inside of its _meta. Returns null until it is done.
  // The names are at the backend's label.
  const mcp::Catalogue* get_catalogue(const std::string& meta);
  // Returns true if `message` is the response to the query, and so must not be forwarded.
  bool consume_response(const mcp::Message& message);

 private:
  void request_page(const std::string& params);

  Backend& backend_;
  mcp::Inspector& inspector_;
  std::unique_ptr<Clock::Timer> done_timer_;
  mcp::Catalogue catalogue_;
  std::string meta_;
  mcp::RequestIdGenerator request_ids_{"papc-tools-"};
  std::string pending_id_;
  int page_count_ = 0;
  bool is_done_ = false;
};

}  // namespace papc
