#include "http/server/server.h"

#include <sys/socket.h>

#include <algorithm>

#include "base/text.h"
#include "http/body.h"
#include "http/server/request_parser.h"

namespace papc::http {
namespace {

using namespace std::chrono_literals;

constexpr size_t max_connection_count = 512;
constexpr auto first_head_timeout = 10s;
// Longer than clients' idle timeouts, so that a request does not race with the close.
constexpr auto keep_alive_timeout = 120s;
constexpr auto io_timeout = 60s;
constexpr auto heartbeat_interval = 15s;
constexpr auto linger_timeout = 2s;

}  // namespace

class Server::Connection {
 public:
  Connection(Server& server, Fd socket)
      : server_(server),
        socket_(server.loop_, std::move(socket), [this] { handle_input(); }),
        parser_([this](std::string_view bytes) { handle_body(bytes); }),
        timer_(server.loop_, [this] { handle_timeout(); }),
        next_(server.loop_, [this] { advance({}); }) {
    timer_.arm_after(first_head_timeout);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    if (reply_) reply_->handle_disconnect();
  }

  bool is_unauthenticated() const { return is_unauthenticated_; }

  std::list<Connection>::iterator position;

 private:
  enum class Phase { head, body, responding, closing };

  void close() { server_.connections_.erase(position); }

  void handle_input() {
    const auto bytes = socket_.read();
    if (!bytes) return close();
    if (phase_ == Phase::closing) return;
    if (phase_ == Phase::body) timer_.arm_after(io_timeout);
    advance(*bytes);
  }

  void advance(std::string_view bytes) try {
    for (; phase_ == Phase::head || phase_ == Phase::body; bytes = {}) {
      // Bounds the output queued for a client that pipelines requests and reads no responses.
      if (phase_ == Phase::head && socket_.unsent_bytes() > mcp::max_message_bytes) return socket_.abort();
      const RequestParser::Step step = parser_.parse(bytes);
      if (step == RequestParser::Step::incomplete) return;
      step == RequestParser::Step::head ? handle_head() : handle_request();
    }
    parser_.append(bytes);
    socket_.listen(phase_ == Phase::closing || parser_.buffered_bytes() <= max_head_bytes);
  } catch (const HttpError& http_error) {
    reject(http_error);
  } catch (const std::exception& error) {
    reject({phase_ == Phase::responding ? 500U : 400U, std::string("papc did not take the request: ") + error.what()});
  }

  void begin_reply() {
    reply_ = std::make_shared<ResponseWriter>(socket_, parser_.head(), [this] { end_request(); });
  }

  void handle_head() {
    const Head& head = parser_.head();
    phase_ = Phase::body;
    begin_reply();
    on_body_ = server_.on_head_(head, reply_);
    if (!on_body_) return;
    is_unauthenticated_ = false;
    if (head.length > mcp::max_message_bytes) throw make_size_error();
    body_.reserve(head.length + mcp::line_padding);
    if (head.is_1_1 && lower_case(head.field("expect")) == "100-continue")
      socket_.write({"HTTP/1.1 100 Continue\r\n\r\n"});
    timer_.arm_after(io_timeout);
  }

  static HttpError make_size_error() { return {413, "papc did not take the request: " + describe_size_limit()}; }

  void handle_body(std::string_view bytes) {
    if (body_.size() + bytes.size() > mcp::max_message_bytes) throw make_size_error();
    body_.append(bytes);
  }

  void handle_request() {
    phase_ = Phase::responding;
    timer_.arm_after(heartbeat_interval);
    std::exchange(on_body_, nullptr)(std::exchange(body_, {}));
  }

  void reject(const HttpError& http_error) {
    const bool is_whole = phase_ == Phase::responding;
    if (phase_ == Phase::head) begin_reply();
    if (!is_whole) reply_->close_connection();
    reply_->end(http_error.status, http_error.json());
  }

  void end_request() {
    socket_.listen(true);
    if (phase_ == Phase::responding && reply_->keeps_connection()) {
      phase_ = Phase::head;
      timer_.arm_after(keep_alive_timeout);
      if (parser_.buffered_bytes() > 0) next_.arm_after({});
      return;
    }
    // Closing with unread input would reset the connection, and the client might lose the response.
    phase_ = Phase::closing;
    std::string().swap(body_);
    socket_.finish();
    timer_.arm_after(linger_timeout);
  }

  void handle_timeout() {
    if (socket_.unsent_bytes() > 0) {
      if (std::exchange(sent_before_, socket_.sent_bytes()) == socket_.sent_bytes()) return close();
      return timer_.arm_after(io_timeout);
    }
    if (phase_ != Phase::responding) return close();
    reply_->send();  // a heartbeat, so that clients and proxies do not time out on a slow call
    timer_.arm_after(heartbeat_interval);
  }

  Server& server_;
  Socket socket_;
  RequestParser parser_;
  Event timer_;
  Event next_;
  Phase phase_ = Phase::head;
  bool is_unauthenticated_ = true;
  uint64_t sent_before_ = 0;
  std::string body_;
  OnBody on_body_;
  std::shared_ptr<ResponseWriter> reply_;
};

Server::Server(Loop& loop, Fd listener, OnHead on_head)
    : loop_(loop),
      listener_(std::move(listener)),
      on_head_(std::move(on_head)),
      acceptable_(loop, listener_.get(), Event::On::readable, [this] { accept_client(); }),
      resume_(loop, [this] { acceptable_.arm(); }) {
  acceptable_.arm();
}

Server::~Server() = default;

void Server::accept_client() {
  Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket) {
    if (errno == EAGAIN || errno == ECONNABORTED) return;
    acceptable_.arm(false);  // out of descriptors: connections wait in the listen backlog
    return resume_.arm_after(100ms);
  }
  if (connections_.size() >= max_connection_count) {
    // Evicts an unauthenticated connection, so that those cannot exhaust the limit.
    const auto unauthenticated = std::ranges::find_if(connections_, &Connection::is_unauthenticated);
    if (unauthenticated == connections_.end()) {
      Socket refused(loop_, std::move(socket), [] {});
      refused.read();
      const HttpError http_error(503,
                                 "papc has " + std::to_string(max_connection_count) + " connections open. Close some");
      return ResponseWriter(refused, {.keep_alive = false}, [] {}).end(http_error.status, http_error.json());
    }
    connections_.erase(unauthenticated);
  }
  const auto position = connections_.emplace(connections_.end(), *this, std::move(socket));
  position->position = position;
}

}  // namespace papc::http
