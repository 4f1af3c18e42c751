// Revision 2026-07-28 has no sessions, so all clients of one token share a server process. Their request ids and
// progress tokens may collide, so both are rewritten.
#pragma once

#include <map>

#include "http/mcp_header_mapper.h"
#include "http/server/session.h"
#include "mcp/request_id.h"

namespace papc::http {

class StatelessSession final : public Session {
 public:
  using Session::Session;

  // Throws HttpError unless `post` is valid for this revision. Tool arguments are checked only if `header_mapper` has
  // them.
  static void check(const Post& post, const McpHeaderMapper& header_mapper = {});

 private:
  struct Call {
    std::shared_ptr<ResponseWriter> reply;
    std::string method;
    std::string id;
    std::string progress_token;
    bool has_log_level = false;
  };

  void handle_post(Post& post) override;
  void handle_message(const mcp::Message& message) override;
  void fail_calls(const std::string& reason, bool server_failed) override;
  void handle_response(const mcp::Message& response);
  void handle_notification(const mcp::Message& notification);
  Call* find(std::string_view server_side_id);

  McpHeaderMapper header_mapper_;
  std::map<std::string, Call> calls_;
  mcp::RequestIdGenerator ids_;
};

}  // namespace papc::http
