#include "http/client/bridge.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <list>

#include "base/error.h"
#include "http/body.h"
#include "http/client/exchange.h"
#include "http/mcp_header_mapper.h"
#include "mcp/compose.h"

namespace papc::http {
namespace {

// Each open request uses a connection. Further requests are queued.
constexpr size_t max_open_request_count = 256;

// Blocks while the client is not reading, as any stdio server does.
void send_to_client(std::string_view message) {
  constexpr size_t small = 4096;
  if (message.size() < small) return void(write_all(STDOUT_FILENO, std::string(message) + "\n"));
  write_all(STDOUT_FILENO, message);
  write_all(STDOUT_FILENO, "\n");
}

class Bridge {
 public:
  Bridge(const LocalUrl& url, const std::vector<std::string>& command)
      : server_(
            loop_, url, command, [this] { advance(); }, [this](int status) { handle_exit(status); }),
        readable_(loop_, STDIN_FILENO, Event::On::readable, [this] { read_input(); }),
        drain_timer_(loop_, [this] { loop_.stop(); }),
        shrink_timer_(loop_, [this] {
          lines_.shrink();
          inspector_.shrink();
          static_cast<void>(malloc_trim(0));
        }) {
    readable_.arm();
  }

  int run() {
    loop_.run();
    return status_.value_or(1);
  }

 private:
  // A message from the client to the server.
  struct OutgoingMessage {
    std::shared_ptr<const std::string> text;
    std::string method;
    std::string id;  // empty unless it is a request
    std::string mapped_headers;
    bool has_response = false;
    bool is_barrier = false;  // later messages are queued until this one completes
    bool has_relisted = false;
    bool must_relist = false;
    std::optional<Exchange> exchange;
  };
  using OutgoingMessages = std::list<OutgoingMessage>;

  void read_input() {
    const std::span<char> buffer = lines_.room();
    const ssize_t size = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
    size > 0 ? lines_.filled(size) : lines_.finish();
    readable_.arm(size > 0);
    while (const auto line = lines_.next()) {
      const mcp::Inspection found = inspector_.inspect(*line);
      if (!found.fault.empty()) send_to_client(mcp::error_response("", mcp::ErrorCode::parse, found.fault));
      for (const mcp::Message& message : found.messages) handle_client_message(message);
    }
    advance();
  }

  void handle_client_message(const mcp::Message& message) {
    if (is_cancellation(message) && cancel(message.cancelled)) return;
    OutgoingMessage& outgoing = waiting_.emplace_back(std::make_shared<std::string>(message.text), message.method);
    if (is_request(message)) outgoing.id = message.id;
    if (!message.version.empty()) outgoing.mapped_headers = header_mapper_.format_headers(message);
    outgoing.is_barrier = message.method == "initialize" || message.type == mcp::Message::Type::notification;
    // The server may be blocked on these, so they bypass the queue.
    if (server_.is_ready() && (is_response(message) || is_cancellation(message))) send(std::prev(waiting_.end()));
  }

  // Returns false if the notification must also be forwarded. From revision 2026-07-28, closing the stream cancels.
  bool cancel(std::string_view id) {
    const auto has_id = [key = mcp::id_key(id)](const OutgoingMessage& outgoing) {
      return !outgoing.id.empty() && mcp::id_key(outgoing.id) == key;
    };
    if (waiting_.remove_if(has_id) > 0) return true;
    const auto sent = std::ranges::find_if(sent_, has_id);
    if (sent == sent_.end()) return true;
    const bool is_stateless = !sent->mapped_headers.empty();
    sent_.erase(sent);
    return is_stateless;
  }

  void advance() {
    shrink_timer_.arm_after(shrink_delay);
    if (status_) return sent_.empty() ? loop_.stop() : void();
    while (server_.is_ready() && !waiting_.empty() && sent_.size() < max_open_request_count &&
           std::ranges::none_of(sent_, &OutgoingMessage::is_barrier)) {
      send(waiting_.begin());
    }
    // A subscription never completes, so it does not delay the exit.
    const auto is_subscription = [](const OutgoingMessage& outgoing) {
      return outgoing.method == "subscriptions/listen";
    };
    if (!readable_.armed() && waiting_.empty() && std::ranges::all_of(sent_, is_subscription)) stop(0);
  }

  void send(OutgoingMessages::iterator outgoing) {
    sent_.splice(sent_.end(), waiting_, outgoing);
    if (outgoing->method == "initialize") session_.clear(), version_.clear();
    // A server may send roots/list as soon as it receives this notification.
    if (outgoing->method == "notifications/initialized") listen();
    post(outgoing);
  }

  void post(OutgoingMessages::iterator outgoing) {
    const bool is_stateless = !outgoing->mapped_headers.empty();
    const auto on_head = [this, outgoing](const Head& head) {
      if (const auto id = head.field("mcp-session-id"); outgoing->method == "initialize" && !id.empty())
        session_ = format_field("Mcp-Session-Id", id);
    };
    outgoing->exchange.emplace(
        loop_, client_, inspector_, is_stateless ? outgoing->mapped_headers : session_ + version_,
        is_stateless ? outgoing->text : std::move(outgoing->text),
        Exchange::Handlers{
            on_head,
            [this, outgoing](const mcp::Message& message) { return handle_server_message(*outgoing, message); },
            [this, outgoing](const std::string& cause) { handle_exchange_end(outgoing, cause); }});
  }

  void listen() {
    if (notification_stream_) return;
    notification_stream_.emplace(loop_, client_, inspector_, session_ + version_, nullptr,
                                 Exchange::Handlers{[](const Head&) {},
                                                    [this](const mcp::Message& message) {
                                                      if (notification_stream_->succeeded())
                                                        send_to_client(message.text);
                                                      return false;
                                                    },
                                                    [this](const std::string&) { notification_stream_.reset(); }});
  }

  // Returns whether `message` is the response to `outgoing`.
  bool handle_server_message(OutgoingMessage& outgoing, const mcp::Message& message) {
    const bool is_http_error = !outgoing.exchange->succeeded();
    if (outgoing.id.empty() || !is_response(message)) {
      if (!is_http_error && !is_response(message)) send_to_client(message.text);
      return false;
    }
    if (is_http_error && get_error_code(message) == header_mismatch && outgoing.method == "tools/call" &&
        !outgoing.mapped_headers.empty() && !outgoing.has_relisted) {
      return outgoing.must_relist = true;
    }
    if (outgoing.has_response) return true;
    if (mcp::id_key(message.id) == mcp::id_key(outgoing.id)) {
      send_to_client(message.text);
    } else if (is_http_error && message.result.empty()) {
      // A server that rejects a request at the HTTP layer does not echo its id.
      send_to_client(
          fmt::format(R"({{"jsonrpc":"2.0","id":{},"error":{}}})", outgoing.id, find_member(message.text, "error")));
    } else {
      return false;
    }
    if (outgoing.method == "tools/list" && !outgoing.mapped_headers.empty())
      header_mapper_.update_tools(message.result);
    if (outgoing.method == "initialize" && !message.failed) {
      const std::string version = decode_string(find_member(message.result, "protocolVersion"));
      version_ = format_field("MCP-Protocol-Version", encode_field_value(version));
    }
    return outgoing.has_response = true;
  }

  void handle_exchange_end(OutgoingMessages::iterator outgoing, const std::string& cause) {
    if (std::exchange(outgoing->must_relist, false)) return relist(outgoing, "");
    const bool is_accepted = outgoing->id.empty() ? outgoing->exchange->succeeded() : outgoing->has_response;
    const std::string text = "papc got no answer from the HTTP server: " + cause;
    if (!is_accepted && outgoing->id.empty()) write_all(STDERR_FILENO, text + "\n");
    if (!is_accepted && !outgoing->id.empty())
      send_to_client(mcp::error_response(outgoing->id, mcp::ErrorCode::internal, text));
    // Some servers offer the stream only after the handshake.
    if (is_accepted && outgoing->method == "notifications/initialized") listen();
    // On stdio, the only way to signal the end of a session is to exit.
    if (outgoing->exchange->status() == 404 && outgoing->mapped_headers.empty() && !session_.empty()) {
      write_all(STDERR_FILENO, "papc: the HTTP server has ended the session\n");
      stop(1);
    }
    sent_.erase(outgoing);
    advance();
  }

  // The server requires argument headers for a tool whose schema is unknown here. Sends tools/list, then retries.
  void relist(OutgoingMessages::iterator outgoing, const std::string& cursor) {
    outgoing->has_relisted = true;
    auto call = std::make_shared<mcp::OwnedMessage>(*inspector_.own(*outgoing->text));
    const auto list = std::make_shared<std::string>(mcp::make_request(R"("papc")", "tools/list",
                                                                      cursor.empty() ? "" : R"("cursor":)" + cursor,
                                                                      mcp::get_required_meta(call->message, true)));
    const auto next = std::make_shared<std::string>();
    const auto on_message = [this, next](const mcp::Message& message) {
      header_mapper_.update_tools(message.result);
      if (const auto more = find_member(message.result, "nextCursor"); more.starts_with('"')) *next = more;
      return is_response(message);
    };
    const auto on_end = [=, this](const std::string&) {
      if (!next->empty() && *next != cursor) return relist(outgoing, *next);
      outgoing->mapped_headers = header_mapper_.format_headers(call->message);
      post(outgoing);
    };
    outgoing->exchange.emplace(loop_, client_, inspector_,
                               header_mapper_.format_headers(inspector_.own(*list)->message), list,
                               Exchange::Handlers{[](const Head&) {}, on_message, on_end});
  }

  void stop(int status) {
    notification_stream_.reset();
    server_.stop(status);
  }

  // Responses that the server wrote before it exited may still be unread.
  void handle_exit(int status) {
    status_ = status;
    drain_timer_.arm_after(std::chrono::seconds(1));
    advance();
  }

  Loop loop_;
  LocalServer server_;
  HttpClient client_{loop_, server_};
  Event readable_;
  Event drain_timer_;
  Event shrink_timer_;
  mcp::LineReader lines_;
  mcp::Inspector inspector_;
  McpHeaderMapper header_mapper_;
  std::string session_;  // these two are header lines, or empty
  std::string version_;
  OutgoingMessages waiting_;
  OutgoingMessages sent_;
  std::optional<Exchange> notification_stream_;
  std::optional<int> status_;
};

}  // namespace

int bridge(const LocalUrl& url, const std::vector<std::string>& command) { return Bridge(url, command).run(); }

}  // namespace papc::http
