// Writes the response to one HTTP request: a single JSON body, or an event stream.
#pragma once

#include <functional>
#include <string>

#include "base/error.h"
#include "http/head.h"
#include "http/server/socket.h"

namespace papc::http {

// Thrown to respond with an HTTP status and a JSON-RPC error.
struct HttpError : Error {
  HttpError(unsigned http_status, const std::string& text, int json_rpc_code = -32600, std::string_view request_id = {})
      : Error(text), status(http_status), code(json_rpc_code), id(request_id) {}
  std::string json() const;

  unsigned status;
  int code;
  std::string id;
};

// Writes are ignored after end() or handle_disconnect().
class ResponseWriter {
 public:
  // `on_end` must not destroy the socket.
  ResponseWriter(Socket& socket, const Head& request, std::function<void()> on_end);

  bool is_open() const { return socket_ != nullptr; }
  bool accepts_json() const { return accepts_json_; }
  bool accepts_events() const { return accepts_events_ && is_open(); }
  bool keeps_connection() const { return keeps_connection_; }

  // These two have no effect once the head has been sent.
  void add_field(std::string_view name, std::string_view value) { fields_ += format_field(name, value); }
  void close_connection() { keeps_connection_ = false; }

  // Sends a non-final message, which makes the response an event stream. An empty `message` sends a heartbeat.
  void send(std::string_view message = {});
  // Sends the final message, if any. `status` is ignored if the stream has already started.
  void end(unsigned status, std::string_view message = {});

  // Called by the connection if the client disconnects before end(). Runs `on_disconnect`.
  void handle_disconnect();
  std::function<void()> on_disconnect;

 private:
  std::string head(unsigned status, std::string_view framing) const;
  void write_event(std::string_view message, bool is_last);

  Socket* socket_;
  std::function<void()> on_end_;
  std::string fields_;
  bool chunked_;
  bool keeps_connection_;
  bool accepts_json_ = false;
  bool accepts_events_ = false;
  bool prefers_events_ = false;
  bool streaming_ = false;
};

}  // namespace papc::http
