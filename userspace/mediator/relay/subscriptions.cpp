#include "mediator/relay/subscriptions.h"

#include "mcp/json_text.h"

namespace papc {
namespace {

constexpr size_t max_stored_subscription_bytes = 16 << 20;

}  // namespace

bool Subscriptions::is_subscription_method(std::string_view method) {
  return method == "resources/subscribe" || method == "resources/unsubscribe" || method == "logging/setLevel" ||
         method == "subscriptions/listen";
}

void Subscriptions::handle_success(const Call& call) {
  const auto request =
      is_subscription_method(call.method) && !call.is_subscription() ? inspector_.own(call.request) : std::nullopt;
  if (!request) return;
  const std::string key = request->message.uri.empty() ? "" : mcp::id_key(request->message.uri);
  if (key.empty() != (call.method == "logging/setLevel")) return;
  if (const auto earlier = stored_requests_.extract(key)) stored_bytes_ -= earlier.mapped().request.size();
  if (call.method == "resources/unsubscribe" || stored_bytes_ + call.request.size() > max_stored_subscription_bytes)
    return;
  stored_requests_[key] = {call.request, call.label};
  stored_bytes_ += call.request.size();
}

bool Subscriptions::has_any(const Backend& primary) const {
  return !stored_requests_.empty() || primary.has_subscription();
}

void Subscriptions::transfer_to_replica(Backend& from, Backend& to) {
  std::erase_if(pending_replays_, [&](const auto& replay) { return replay.first.first != from.tracker.id(); });
  for (const auto& [key, stored] : stored_requests_) {
    if (!stored.label.within(to.tracker.label())) continue;
    const mcp::OwnedMessage request = inspector_.own(stored.request).value();
    const std::string id = request_ids_.generate_id();
    const std::string text = mcp::replace_id(request.message, request.message.id, id);
    if (!to.send_own_request(request.message.method, text, stored.label)) continue;
    pending_replays_[{to.tracker.id(), mcp::id_key(id)}] =
        key.empty() ? "" : mcp::resource_update(request.message.uri, "") + "\n";
  }

  std::vector<const Call*> listen_calls;
  for (const auto& [key, call] : from.calls()) {
    if (call.is_subscription() && call.label.within(to.tracker.label())) listen_calls.push_back(&call);
  }
  for (const Call* found : listen_calls) {
    if (!to.send_own_request(found->method, found->request, found->label)) continue;
    Call call = from.remove_call(*found);
    from.input.write(mcp::cancellation(call.wire_id) + "\n");
    if (call.is_acknowledged) {
      const mcp::OwnedMessage request = inspector_.own(call.request).value();
      std::string& lines = pending_replays_[{to.tracker.id(), mcp::id_key(call.wire_id)}];
      for (const std::string& uri :
           inspector_.strings_at(request.message.params, "/notifications/resourceSubscriptions/*"))
        lines += mcp::resource_update(mcp::quote(uri), call.pending.id) + "\n";
    }
    to.add_call(std::move(call));
  }
}

std::optional<std::string> Subscriptions::consume_response(const Backend& backend, const mcp::Message& message) {
  if (pending_replays_.empty()) return {};
  const bool is_acknowledgement = message.method == "notifications/subscriptions/acknowledged";
  const bool is_response = message.type == mcp::Message::Type::response && backend.find_call(message.id) == nullptr;
  if (!is_acknowledgement && !is_response) return {};
  const auto replay =
      pending_replays_.extract({backend.tracker.id(), mcp::id_key(is_response ? message.id : message.subscription)});
  return replay ? std::optional(std::move(replay.mapped())) : std::nullopt;
}

}  // namespace papc
