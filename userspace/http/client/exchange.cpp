#include "http/client/exchange.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "http/body.h"

namespace papc::http {
namespace {

using namespace std::chrono_literals;

// A server should end a stream after its response, which lets the connection be reused.
constexpr auto stream_end_timeout = 1s;
constexpr auto min_retry_delay = 10ms;

}  // namespace

Exchange::Exchange(Loop& loop, HttpClient& client, mcp::Inspector& inspector, std::string fields,
                   std::shared_ptr<const std::string> body, Handlers handlers)
    : client_(client),
      inspector_(inspector),
      fields_(std::move(fields)),
      handlers_(std::move(handlers)),
      is_notification_stream_(!body),
      timer_(loop, [this] { handle_timeout(); }) {
  if (is_notification_stream_) {
    handle_timeout();
  } else {
    start({fields_ + fmt::format("Accept: {}, {}\r\n", json_type, stream_type), std::move(body)});
  }
}

void Exchange::start(HttpTransfer::Request request) {
  status_ = 0;
  is_stream_ = false;
  transfer_.emplace(client_, std::move(request),
                    HttpTransfer::Handlers{[this](const Head& head) { handle_head(head); },
                                           [this](std::string_view bytes) { handle_body(bytes); },
                                           [this](const std::string& error) { handle_end(error); }});
}

void Exchange::handle_head(const Head& head) {
  status_ = head.status;
  is_stream_ = succeeded() && head.content_type() == stream_type;
  if (head.length > mcp::max_message_bytes) throw Error(describe_size_limit());
  if (!is_stream_) received_.reserve(head.length + mcp::line_padding);
  if (!succeeded()) error_text_ = fmt::format("it answered {} {}", status_, get_reason_phrase(status_));
  if (status_ / 100 == 3) error_text_ += ", to " + printable(head.field("location")) + ". Give that path in --http";
  // The handshake's stream is resumed within the session that it created.
  if (const auto session = head.field("mcp-session-id"); !session.empty() && fields_.empty())
    fields_ = format_field("Mcp-Session-Id", session);
  handlers_.on_head(head);
}

void Exchange::handle_body(std::string_view bytes) {
  if (is_stream_) return events_.feed(bytes, [this](std::string data) { handle_json(std::move(data)); });
  if (received_.append(bytes).size() > mcp::max_message_bytes) throw Error(describe_size_limit());
}

void Exchange::handle_json(std::string text) {
  const mcp::Inspection found = inspect_body(inspector_, text);
  if (!found.fault.empty() && succeeded()) {
    error_text_ = "papc did not relay its message: " + found.fault;
    if (is_stream_) write_all(STDERR_FILENO, "papc did not relay a message from the server: " + found.fault + "\n");
  }
  for (const mcp::Message& message : found.messages) {
    if (handlers_.on_message(message) && !std::exchange(is_complete_, true)) timer_.arm_after(stream_end_timeout);
  }
}

void Exchange::handle_end(const std::string& error) {
  transfer_.reset();
  if (!error.empty()) error_text_ = error;
  if (error.empty() && !received_.empty()) handle_json(std::exchange(received_, {}));
  if (is_complete_ || !is_stream_ || !(is_notification_stream_ || !events_.last_id().empty())) return end();
  events_.restart();
  timer_.arm_after(std::max(events_.retry(), min_retry_delay));
}

void Exchange::handle_timeout() {
  if (is_complete_) return end();
  const std::string from = events_.last_id().empty() ? "" : format_field("Last-Event-ID", events_.last_id());
  start({.fields = fields_ + format_field("Accept", stream_type) + from});
}

void Exchange::end() {
  std::exchange(handlers_.on_end,
                nullptr)(error_text_.empty() ? "its response held no answer" : std::string(error_text_));
}

}  // namespace papc::http
