#include "http/server/stateful_session.h"

#include <ranges>
#include <set>

#include "http/body.h"
#include "mcp/compose.h"

namespace papc::http {
namespace {

// Limits the messages queued for a client that has no open stream.
constexpr size_t max_backlog_bytes = 4 << 20;

}  // namespace

bool StatefulSession::supports_version(std::string_view version) const {
  return version.empty() || version == version_ || version == "2024-11-05" || version == "2025-03-26" ||
         version == "2025-06-18" || version == "2025-11-25";
}

void StatefulSession::listen(const std::shared_ptr<ResponseWriter>& reply) {
  if (listener_) listener_->end(200);
  listener_ = reply;
  track_response(reply);
  reply->send();
  send_backlog(*reply);
}

void StatefulSession::send_backlog(ResponseWriter& reply) {
  if (backlog_.empty() || !reply.accepts_events()) return;
  for (const std::string& message : std::exchange(backlog_, {})) reply.send(message);
  backlog_bytes_ = 0;
}

void StatefulSession::check_ids(const Post& post) const {
  std::set<std::string> keys;
  for (const mcp::Message& message : post.found.messages | std::views::filter(is_request)) {
    std::string key = mcp::id_key(message.id);
    if (calls_.contains(key) || !keys.insert(std::move(key)).second)
      throw HttpError(400, "a call with this id is still unanswered. Give each its own", -32600, message.id);
  }
}

// A batch is forwarded as separate messages, since few stdio servers accept batches.
void StatefulSession::handle_post(Post& post) {
  check_ids(post);
  const auto requests = static_cast<size_t>(std::ranges::count_if(post.found.messages, is_request));
  const auto pending = std::make_shared<PendingPost>(post.reply, requests, post.found.batch);
  if (requests > 0) {
    // If the client disconnects during the handshake, no client knows the session id.
    track_response(post.reply, [this] {
      if (!version_) close("the client left during the handshake");
    });
    send_backlog(*post.reply);
  }
  for (const mcp::Message& message : post.found.messages) {
    if (is_request(message)) {
      const std::string progress_key = message.progress_token.empty() ? "" : mcp::id_key(message.progress_token);
      if (!progress_key.empty()) progress_[progress_key] = post.reply;
      calls_[mcp::id_key(message.id)] = {pending, std::string(message.id), progress_key};
    } else if (is_cancellation(message)) {
      if (const auto call = calls_.find(mcp::id_key(message.cancelled)); call != calls_.end())
        complete_call(call, 200, {});
    }
    send_to_server(post, message.text);
  }
  if (requests == 0) post.reply->end(202);
}

// `response` is empty for a cancelled call.
void StatefulSession::complete_call(Calls::iterator call, unsigned status, std::string_view response) {
  const Call completed = std::move(calls_.extract(call).mapped());
  progress_.erase(completed.progress_key);
  PendingPost& pending = *completed.pending;
  const bool is_last = --pending.count == 0;
  if (!pending.is_batch) return pending.reply->end(status, response);
  if (!response.empty() && pending.reply->accepts_events()) {
    pending.reply->send(response);
  } else if (!response.empty() && pending.reply->is_open()) {
    pending.batch_body.append(pending.batch_body.empty() ? "[" : ",").append(response);
  }
  if (is_last) pending.reply->end(status, pending.batch_body.empty() ? "" : pending.batch_body + "]");
}

// Only a progress notification identifies its call. List and resource notifications go to the GET stream, and any other
// message to the most recent POST's.
ResponseWriter* StatefulSession::select_stream(const mcp::Message& message) const {
  if (message.method == "notifications/progress") {
    const auto owner = progress_.find(mcp::id_key(message.progress_token));
    if (owner != progress_.end() && owner->second->accepts_events()) return owner->second.get();
  }
  ResponseWriter* listener = listener_ && listener_->is_open() ? listener_.get() : nullptr;
  if (listener != nullptr && (message.method.ends_with("/list_changed") || message.method.ends_with("/updated")))
    return listener;
  for (const auto& reply : open_responses() | std::views::reverse) {
    if (reply != listener_ && reply->accepts_events()) return reply.get();
  }
  return listener;
}

void StatefulSession::handle_message(const mcp::Message& message) {
  if (is_response(message)) {
    const auto call = calls_.find(mcp::id_key(message.id));
    if (call == calls_.end()) return;
    if (!version_ && !message.failed) version_ = decode_string(find_member(message.result, "protocolVersion"));
    complete_call(call, 200, message.text);
    if (!version_) close("the handshake failed");
  } else if (ResponseWriter* reply = select_stream(message)) {
    reply->send(message.text);
  } else if (backlog_bytes_ < max_backlog_bytes) {
    backlog_bytes_ += backlog_.emplace_back(message.text).size();
  } else if (is_request(message)) {
    reject_server_request(message, "the client has no stream open to take this request");
  }
}

void StatefulSession::fail_calls(const std::string& reason, bool) {
  while (!calls_.empty())
    complete_call(calls_.begin(), 502,
                  mcp::error_response(calls_.begin()->second.id, mcp::ErrorCode::internal, reason));
}

}  // namespace papc::http
