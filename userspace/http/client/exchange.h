// A POST or GET to the local server, with its response parsed into MCP messages. An interrupted stream is resumed.
#pragma once

#include "http/client/event_reader.h"
#include "http/client/http_client.h"
#include "mcp/message.h"

namespace papc::http {

class Exchange {
 public:
  struct Handlers {
    std::function<void(const Head&)> on_head;
    // The message is valid during the call. Returns whether it completes the exchange.
    std::function<bool(const mcp::Message&)> on_message;
    // `error_text` describes why a response may be missing. May destroy the Exchange.
    std::function<void(const std::string& error_text)> on_end;
  };

  // A null `body` opens the GET stream for messages that belong to no call, and reopens it until the server refuses.
  Exchange(Loop& loop, HttpClient& client, mcp::Inspector& inspector, std::string fields,
           std::shared_ptr<const std::string> body, Handlers handlers);

  // The HTTP status of the latest response, or 0.
  unsigned status() const { return status_; }
  bool succeeded() const { return status_ / 100 == 2; }

 private:
  void start(HttpTransfer::Request request);
  void handle_head(const Head& head);
  void handle_body(std::string_view bytes);
  void handle_json(std::string text);
  void handle_end(const std::string& error);
  void handle_timeout();
  void end();

  HttpClient& client_;
  mcp::Inspector& inspector_;
  std::string fields_;
  Handlers handlers_;
  bool is_notification_stream_;
  bool is_stream_ = false;
  bool is_complete_ = false;
  unsigned status_ = 0;
  std::string received_;
  std::string error_text_;
  EventReader events_;
  Event timer_;
  std::optional<HttpTransfer> transfer_;
};

}  // namespace papc::http
