#include "http/server/response_writer.h"

#include <fmt/core.h>

#include "base/text.h"
#include "mcp/compose.h"

namespace papc::http {
namespace {

// A stream with more unsent bytes than this is aborted, which bounds the memory that a slow client can use.
constexpr size_t max_unsent_bytes = mcp::max_message_bytes;

}  // namespace

std::string HttpError::json() const { return mcp::error_response(id, static_cast<mcp::ErrorCode>(code), what()); }

ResponseWriter::ResponseWriter(Socket& socket, const Head& request, std::function<void()> on_end)
    : socket_(&socket),
      on_end_(std::move(on_end)),
      chunked_(request.is_1_1),
      keeps_connection_(request.keep_alive && request.is_1_1) {
  // The first supported type in Accept is the preferred one.
  const std::string accepted = request.fields.contains("accept") ? lower_case(request.field("accept")) : "*/*";
  for (const std::string_view entry : split(accepted, ',')) {
    const std::string_view type = trim_whitespace(entry.substr(0, entry.find(';')));
    accepts_json_ |= type == json_type || type == "application/*" || type == "*/*";
    accepts_events_ |= type == stream_type || type == "text/*" || type == "*/*";
    prefers_events_ |= accepts_events_ && !accepts_json_;
  }
}

std::string ResponseWriter::head(unsigned status, std::string_view framing) const {
  return fmt::format("HTTP/1.1 {} {}\r\nCache-Control: no-store\r\n{}{}{}\r\n", status, get_reason_phrase(status),
                     fields_, keeps_connection_ ? "" : "Connection: close\r\n", framing);
}

void ResponseWriter::write_event(std::string_view message, bool is_last) {
  if (socket_->unsent_bytes() > max_unsent_bytes) return socket_->abort();
  const std::string_view before = message.empty() ? ":" : "event: message\ndata: ";
  constexpr std::string_view after = "\n\n";
  std::string start;
  if (!std::exchange(streaming_, true)) {
    start = head(200, fmt::format("Content-Type: {}\r\nX-Accel-Buffering: no\r\n{}", stream_type,
                                  chunked_ ? "Transfer-Encoding: chunked\r\n" : ""));
  }
  if (chunked_) start += fmt::format("{:x}\r\n", before.size() + message.size() + after.size());
  socket_->write({start, before, message, after, !chunked_ ? "" : is_last ? "\r\n0\r\n\r\n" : "\r\n"});
}

void ResponseWriter::send(std::string_view message) {
  if (accepts_events()) write_event(message, false);
}

void ResponseWriter::end(unsigned status, std::string_view message) {
  if (!is_open()) return;
  if (streaming_ || (status == 200 && accepts_events_ && (prefers_events_ || message.empty()))) {
    write_event(message, true);
  } else if (message.empty()) {
    socket_->write({status == 204 ? head(status, "") : head(status == 200 ? 202 : status, "Content-Length: 0\r\n")});
  } else {
    const std::string framing = fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n", json_type, message.size());
    socket_->write({head(status, framing), message});
  }
  socket_ = nullptr;
  on_disconnect = nullptr;
  on_end_();
}

void ResponseWriter::handle_disconnect() {
  socket_ = nullptr;
  if (on_disconnect) std::exchange(on_disconnect, nullptr)();
}

}  // namespace papc::http
