#include "http/server/endpoint.h"

#include <fmt/core.h>
#include <malloc.h>

#include <csignal>
#include <cstring>

#include "base/text.h"
#include "http/body.h"
#include "http/server/server.h"
#include "http/server/stateful_session.h"
#include "http/server/stateless_session.h"
#include "http/signals.h"
#include "mcp/compose.h"

namespace papc::http {
namespace {

using namespace std::chrono_literals;

// Many clients disconnect without a DELETE. At the session limit, one that has been idle this long is evicted.
constexpr auto min_idle_time_to_evict = 60s;

class Endpoint {
 public:
  Endpoint(EndpointConfig config, Fd listener)
      : config_(std::move(config)),
        context_{loop_, config_.launch, config_.idle_timeout, [this](Session& session) { remove_session(session); },
                 [this] { shrink_timer_.arm_after(shrink_delay); }},
        shrink_timer_(loop_, [this] { shrink(); }),
        signals_(loop_, [this](int number) { handle_signal(number); }),
        server_(std::in_place, loop_, std::move(listener),
                [this](const Head& head, const std::shared_ptr<ResponseWriter>& reply) {
                  return handle_head(head, reply);
                }) {}

  void run() { loop_.run(); }

 private:
  Server::OnBody handle_head(const Head& head, const std::shared_ptr<ResponseWriter>& reply) {
    const Bearer* bearer = config_.authenticator.authenticate(head, *reply);
    if (bearer == nullptr) return {};
    const std::string_view path = std::string_view(head.target).substr(0, head.target.find('?'));
    if (path != endpoint_path && path != std::string(endpoint_path) + "/")
      throw HttpError(404, fmt::format("papc serves MCP at {}", endpoint_path));
    if (head.method == "POST") {
      const std::string coding = lower_case(head.field("content-encoding"));
      if (head.content_type() != json_type || (!coding.empty() && coding != "identity"))
        throw HttpError(415, "send the body uncompressed, with `Content-Type: application/json`");
      if (!reply->accepts_json() && !reply->accepts_events())
        throw HttpError(406, "send `Accept: application/json, text/event-stream`");
      return [=, this, &head](std::string body) {
        handle_post(*bearer, {head, reply, std::make_shared<std::string>(std::move(body))});
      };
    }
    if ((head.method != "GET" && head.method != "DELETE") || head.field("mcp-session-id").empty()) {
      reply->add_field("Allow", "POST");
      throw HttpError(405, "send messages by POST. GET and DELETE need the header Mcp-Session-Id");
    }
    return [=, this, &head](const std::string&) {
      StatefulSession& session = find_stateful_session(head, *bearer);
      if (head.method == "DELETE") {
        session.close("the client ended the session");
        return reply->end(204);
      }
      if (!reply->accepts_events()) throw HttpError(406, "send `Accept: text/event-stream`");
      session.listen(reply);
    };
  }

  void handle_post(const Bearer& bearer, Post post) {
    post.found = inspect_body(context_.inspector, *post.body);
    if (!post.found.fault.empty()) {
      throw HttpError(400, "papc did not relay the body: " + post.found.fault, static_cast<int>(mcp::ErrorCode::parse));
    }
    bool is_stateless = false;
    for (const mcp::Message& message : post.found.messages) {
      if (is_request(message) && message.id == "null") throw HttpError(400, "a request's id is a string or a number");
      is_stateless |= !message.version.empty();
    }
    const mcp::Message& first = post.found.messages.front();
    const bool names_session = !post.head.field("mcp-session-id").empty();
    if (is_stateless ||
        (!names_session && post.head.field("mcp-protocol-version") >= "2026-07-28" && first.method != "initialize")) {
      return get_stateless_session(bearer, post).post(post);
    }
    if (names_session) return find_stateful_session(post.head, bearer).post(post);
    if (post.found.batch || first.method != "initialize" || !is_request(first)) {
      throw HttpError(400,
                      "there is no session. Send initialize first, and then the Mcp-Session-Id that its answer has",
                      static_cast<int>(mcp::ErrorCode::invalid_request), is_request(first) ? first.id : "");
    }
    auto& session = start<StatefulSession>(bearer, first.id);
    stateful_sessions_[session.id()] = &session;
    post.reply->add_field("Mcp-Session-Id", session.id());
    session.post(post);
  }

  // Another token's session is reported as not found.
  StatefulSession& find_stateful_session(const Head& head, const Bearer& bearer) const {
    const auto found = stateful_sessions_.find(head.field("mcp-session-id"));
    if (found == stateful_sessions_.end() || &found->second->bearer() != &bearer || !found->second->is_open())
      throw HttpError(404, "there is no such session, or it has ended. Start another with initialize");
    if (!found->second->supports_version(head.field("mcp-protocol-version")))
      throw HttpError(400, "the header MCP-Protocol-Version must name the revision of the handshake");
    return *found->second;
  }

  StatelessSession& get_stateless_session(const Bearer& bearer, const Post& post) {
    if (const auto found = stateless_sessions_.find(&bearer);
        found != stateless_sessions_.end() && found->second->is_open())
      return *found->second;
    StatelessSession::check(post);
    auto& session = start<StatelessSession>(bearer, post.found.messages.front().id);
    return *(stateless_sessions_[&bearer] = &session);
  }

  template <typename Kind>
  Kind& start(const Bearer& bearer, std::string_view request_id) try {
    enforce_session_limit(bearer);
    return static_cast<Kind&>(*sessions_.emplace_back(std::make_unique<Kind>(context_, bearer)));
  } catch (const Error& error) {
    const std::string text = std::string("papc: ") + error.what();
    write_all(STDERR_FILENO, text + "\n");
    throw HttpError(503, text, static_cast<int>(mcp::ErrorCode::internal), request_id);
  }

  void enforce_session_limit(const Bearer& bearer) {
    size_t count = 0;
    Session* longest_idle = nullptr;
    for (const auto& session : sessions_) {
      if (&session->bearer() != &bearer || !session->is_open()) continue;
      ++count;
      if (longest_idle == nullptr || session->idle_time() > longest_idle->idle_time()) longest_idle = session.get();
    }
    if (count < config_.max_session_count) return;
    if (longest_idle != nullptr && longest_idle->idle_time() >= min_idle_time_to_evict)
      return longest_idle->close("the session was idle");
    throw Error(fmt::format("this token is at its limit of {} sessions", config_.max_session_count),
                "End one with DELETE, or raise --max-sessions");
  }

  void remove_session(const Session& session) {
    const auto refers_to_session = [&](const auto& entry) { return entry.second == &session; };
    std::erase_if(stateful_sessions_, refers_to_session);
    std::erase_if(stateless_sessions_, refers_to_session);
    std::erase_if(sessions_, [&](const auto& other) { return other.get() == &session; });
    if (!server_ && sessions_.empty()) loop_.stop();
  }

  void shrink() {
    for (const auto& session : sessions_) session->shrink();
    context_.inspector.shrink();
    static_cast<void>(malloc_trim(0));
  }

  // A second signal exits without waiting for the servers.
  void handle_signal(int number) {
    if (number == SIGCHLD) return;
    if (!server_ || sessions_.empty()) loop_.stop();
    for (const auto& session : sessions_) session->close("it is stopping");
    server_.reset();
  }

  EndpointConfig config_;
  Loop loop_;
  Session::Context context_;
  Event shrink_timer_;
  Signals signals_;
  std::vector<std::unique_ptr<Session>> sessions_;
  std::map<std::string, StatefulSession*, std::less<>> stateful_sessions_;
  std::map<const Bearer*, StatelessSession*> stateless_sessions_;
  std::optional<Server> server_;
};

}  // namespace

void serve(EndpointConfig config, const std::function<void(const Address&)>& on_ready) {
  Fd listener = config.address.bind();
  if (!listener || listen(listener.get(), SOMAXCONN) != 0) {
    const std::string cause = std::strerror(errno);
    throw Error("cannot listen on " + config.address.text() + ": " + cause, "Name another address with --listen");
  }
  const Address bound = Address::of_socket(listener.get());
  Endpoint endpoint(std::move(config), std::move(listener));
  on_ready(bound);
  endpoint.run();
}

}  // namespace papc::http
