#include "http/server/stateless_session.h"

#include <algorithm>

#include "http/body.h"
#include "mcp/compose.h"

namespace papc::http {
namespace {

constexpr std::string_view discovery = "server/discover";

// The error codes that revision 2026-07-28 defines, from header mismatch to unsupported version.
bool is_of_this_revision(int code) { return code <= header_mismatch && code >= -32022; }

}  // namespace

void StatelessSession::check(const Post& post, const McpHeaderMapper& header_mapper) {
  const mcp::Message& message = post.found.messages.front();
  if (post.found.batch || is_response(message))
    throw HttpError(400, "in this revision, a POST holds one request or one notification");
  if (!is_request(message)) return;
  if (message.version.empty() || message.capabilities.empty()) {
    throw HttpError(400, "in this revision, a request's _meta gives the protocolVersion and the clientCapabilities",
                    static_cast<int>(mcp::ErrorCode::invalid_params), message.id);
  }
  if (const std::string header = header_mapper.find_mismatch(post.head, message); !header.empty())
    throw HttpError(400, "the header " + header + " must say what the body says", header_mismatch, message.id);
}

void StatelessSession::handle_post(Post& post) {
  check(post, header_mapper_);
  const mcp::Message& message = post.found.messages.front();
  if (!is_request(message)) {
    // A cancellation could name another client's request id. In this revision a client cancels by closing its stream.
    if (!is_cancellation(message)) send_to_server(post, message.text);
    return post.reply->end(202);
  }
  const std::string server_side_id = ids_.generate_id();
  calls_[mcp::id_key(server_side_id)] = {post.reply, message.method, std::string(message.id),
                                         std::string(message.progress_token),
                                         !find_meta_member(message, "logLevel").empty()};
  track_response(post.reply, [this, server_side_id] {
    calls_.erase(mcp::id_key(server_side_id));
    send_to_server(mcp::cancellation(server_side_id));
  });
  std::vector<mcp::Edit> edits;
  mcp::add_id_edit(edits, message.id, server_side_id);
  mcp::add_id_edit(edits, message.progress_token, server_side_id);
  send_to_server(mcp::apply(message.text, std::move(edits)));
}

StatelessSession::Call* StatelessSession::find(std::string_view server_side_id) {
  const auto call = calls_.find(mcp::id_key(server_side_id));
  return call == calls_.end() ? nullptr : &call->second;
}

void StatelessSession::handle_message(const mcp::Message& message) {
  if (is_request(message)) return reject_server_request(message, "in this revision, a server sends no requests");
  is_response(message) ? handle_response(message) : handle_notification(message);
}

void StatelessSession::handle_response(const mcp::Message& response) {
  const auto entry = calls_.extract(mcp::id_key(response.id));
  if (!entry) return;
  const Call& call = entry.mapped();
  if (call.method == "tools/list") header_mapper_.update_tools(response.result);
  std::vector<mcp::Edit> edits;
  mcp::add_id_edit(edits, response.id, call.id);
  mcp::add_id_edit(edits, find_meta_member(response, "subscriptionId"), call.id);

  // A server of an older revision fails the discovery request. Status 400 makes the client fall back to a handshake.
  const int code = get_error_code(response);
  const bool is_older_revision = code != 0 && call.method == discovery && !is_of_this_revision(code);
  const unsigned status = is_older_revision || is_of_this_revision(code)        ? 400
                          : code == static_cast<int>(mcp::ErrorCode::no_method) ? 404
                                                                                : 200;
  call.reply->end(status, mcp::apply(response.text, std::move(edits)));
  if (is_older_revision && calls_.empty()) close("the server speaks an earlier revision");
}

void StatelessSession::handle_notification(const mcp::Message& notification) {
  const auto forward = [&](std::string_view server_side_id, const std::string Call::* client_value) {
    if (const Call* call = find(server_side_id); call != nullptr && !(call->*client_value).empty())
      call->reply->send(mcp::replace_id(notification, server_side_id, call->*client_value));
  };
  if (is_cancellation(notification)) {
    if (const auto entry = calls_.extract(mcp::id_key(notification.cancelled))) entry.mapped().reply->end(200);
  } else if (const auto subscription = find_meta_member(notification, "subscriptionId"); !subscription.empty()) {
    forward(subscription, &Call::id);
  } else if (!notification.progress_token.empty()) {
    forward(notification.progress_token, &Call::progress_token);
  } else if (notification.method == "notifications/message") {
    // A log message has no request id, so it is forwarded only if exactly one pending call set a log level.
    const auto has_log_level = [](const auto& entry) { return entry.second.has_log_level; };
    if (std::ranges::count_if(calls_, has_log_level) == 1)
      std::ranges::find_if(calls_, has_log_level)->second.reply->send(notification.text);
  }
}

// Some servers of older revisions exit on a discovery request.
void StatelessSession::fail_calls(const std::string& reason, bool server_failed) {
  for (const auto& [key, call] : std::exchange(calls_, {})) {
    call.reply->end(server_failed && call.method == discovery ? 400 : 502,
                    mcp::error_response(call.id, mcp::ErrorCode::internal, reason));
  }
}

}  // namespace papc::http
