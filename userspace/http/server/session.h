// One server process for HTTP clients. The daemon mediates it as an ordinary `papc run`.
#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <optional>

#include "http/server/response_writer.h"
#include "http/server/tokens.h"
#include "mcp/message.h"

namespace papc::http {

// The daemon connection on which a server was launched. Closing it terminates the server.
struct Run {
  int fd = -1;
  // Reads once. Returns the exit status if it has arrived, or throws the daemon's error.
  std::function<std::optional<int>()> read_status;
};
using Launcher = std::function<Run(const Bearer& bearer, const std::array<int, 3>& streams)>;

// A POST whose body has been inspected.
struct Post {
  const Head& head;
  std::shared_ptr<ResponseWriter> reply;
  std::shared_ptr<std::string> body;
  mcp::Inspection found;
};

class Session {
 public:
  using Clock = std::chrono::steady_clock;

  // State shared by the sessions of one endpoint.
  struct Context {
    Loop& loop;
    Launcher launch;
    std::chrono::seconds idle_timeout;
    std::function<void(Session&)> on_end;  // may destroy the session
    std::function<void()> on_large;        // called for each message over 64 KiB
    mcp::Inspector inspector;
  };

  Session(Context& context, const Bearer& bearer);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() = default;

  // Throws HttpError only before anything has been sent to the server.
  void post(Post& post);
  // Fails the pending calls with `reason`, and closes the server's stdin.
  void close(const std::string& reason);
  // Frees the buffer memory of a large message.
  void shrink() { lines_.shrink(); }

  const Bearer& bearer() const { return bearer_; }
  bool is_open() const { return socket_.has_value(); }
  // Zero while any response is open.
  Clock::duration idle_time() const;

 protected:
  virtual void handle_post(Post& post) = 0;
  virtual void handle_message(const mcp::Message& message) = 0;
  // `server_failed` is false if papc refused or terminated the server.
  virtual void fail_calls(const std::string& reason, bool server_failed) = 0;

  void send_to_server(std::string_view message) { socket_->write({message, "\n"}); }
  // Sends `message`, a substring of the POST's body, without copying it.
  void send_to_server(const Post& post, std::string_view message);
  void reject_server_request(const mcp::Message& request, std::string_view reason);
  // Keeps the session from being idle while `reply` is open.
  void track_response(const std::shared_ptr<ResponseWriter>& reply, std::function<void()> on_disconnect = {});
  const std::vector<std::shared_ptr<ResponseWriter>>& open_responses() const { return open_responses_; }

 private:
  void read_output();
  void read_errors();
  void read_status();
  void finish_if_ended();
  void end_calls(const std::string& reason, bool server_failed);

  Context& context_;
  const Bearer& bearer_;
  std::optional<Socket> socket_;
  std::optional<Socket> errors_;
  Run run_;
  std::optional<Event> status_ready_;
  std::optional<std::string> outcome_;
  bool server_failed_ = false;
  bool output_ended_ = false;
  mcp::LineReader lines_{2 * mcp::max_message_bytes};  // papc's explanation can make a message exceed the limit
  std::vector<std::shared_ptr<ResponseWriter>> open_responses_;
  Clock::time_point last_used_ = Clock::now();
  Event timer_;
};

}  // namespace papc::http
