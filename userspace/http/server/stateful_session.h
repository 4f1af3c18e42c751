// A session of the revisions up to 2025-11-25: one client, starting with a handshake. Messages are not modified.
#pragma once

#include <deque>
#include <map>

#include "http/server/session.h"

namespace papc::http {

class StatefulSession final : public Session {
 public:
  using Session::Session;

  const std::string& id() const { return id_; }
  // Whether `version` is a valid MCP-Protocol-Version header in this session.
  bool supports_version(std::string_view version) const;
  // Makes `reply` the stream for messages that belong to no call, and ends the previous one.
  void listen(const std::shared_ptr<ResponseWriter>& reply);

 private:
  // A POST with outstanding responses.
  struct PendingPost {
    std::shared_ptr<ResponseWriter> reply;
    size_t count = 0;
    bool is_batch = false;
    std::string batch_body;
  };
  struct Call {
    std::shared_ptr<PendingPost> pending;
    std::string id;
    std::string progress_key;
  };
  using Calls = std::map<std::string, Call>;

  void handle_post(Post& post) override;
  void handle_message(const mcp::Message& message) override;
  void fail_calls(const std::string& reason, bool server_failed) override;
  void check_ids(const Post& post) const;
  void complete_call(Calls::iterator call, unsigned status, std::string_view response);
  ResponseWriter* select_stream(const mcp::Message& message) const;
  void send_backlog(ResponseWriter& reply);

  std::string id_ = generate_secret();
  std::optional<std::string> version_;
  Calls calls_;
  std::map<std::string, std::shared_ptr<ResponseWriter>> progress_;
  std::shared_ptr<ResponseWriter> listener_;
  std::deque<std::string> backlog_;
  size_t backlog_bytes_ = 0;
};

}  // namespace papc::http
