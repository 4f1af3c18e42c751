#include "mediator/relay/client_to_server_relay.h"

#include <fmt/core.h>

#include <algorithm>

#include "mediator/relay/rebuild.h"

namespace papc {
namespace {

using namespace std::chrono_literals;
using Type = mcp::Message::Type;

// How long a raise waits for calls that began at a lower label, since it revokes their access to files and peers.
constexpr auto lower_call_grace_period = 5s;
constexpr size_t max_call_count = 65536;
constexpr size_t max_queued_bytes = 16 << 20;
constexpr size_t max_stored_request_bytes = 8192;

bool is_cancellation(const mcp::Message& message) {
  return message.type == Type::notification && message.method == "notifications/cancelled";
}

// A client falls back to the handshake if an older server never responds to server/discover, and does not cancel that
// request.
void remove_discovery_probe(Backend& backend) {
  const auto probe =
      std::ranges::find(backend.calls(), "server/discover", [](const auto& entry) { return entry.second.method; });
  if (probe != backend.calls().end()) backend.remove_call(probe->second);
}

size_t get_queued_bytes(const PendingClientMessage& pending_message) {
  return pending_message.message().text.size() + sizeof pending_message;
}

}  // namespace

std::string describe_rejection(std::string_view sender, const std::string& fault) {
  return fmt::format("papc did not relay a message from the {}: {}. Send one JSON-RPC message a line.", sender, fault);
}

Record make_malformed_record(const CompartmentTracker& tracker, RecordKind direction, const std::string& fault) {
  Record record = tracker.record(direction);
  record.refused = true;
  record.reason = "malformed";
  record.operation = fault;
  return record;
}

Record make_message_record(const CompartmentTracker& tracker, RecordKind direction, const mcp::Message& message) {
  Record record = tracker.record(direction);
  record.operation = message.type != Type::response ? message.method : message.failed ? "error" : "ok";
  record.object = message.name;
  return record;
}

void send_error_to_server(Backend& backend, std::string_view id, const std::string& text) {
  if (backend.input.owned_bytes() < max_unread_bytes)
    backend.input.write(mcp::error_response(id, mcp::ErrorCode::invalid_request, text) + "\n");
}

ClientToServerRelay::ClientToServerRelay(Relay& relay, Fd from_client, GatedSink& to_client)
    : relay_(relay),
      session_(relay.session),
      deps_(relay.deps),
      to_client_(to_client),
      from_client_(deps_, session_.get_error_boundary(), std::move(from_client), session_.get_stream_owner(),
                   session_.make_step_callback(), [this] { relay_.pool.primary().input.widen(); }),
      grace_timer_(session_.get_error_boundary().make_timer(session_.make_step_callback())) {}

void ClientToServerRelay::advance() {
  const auto are_backends_writable = [&] {
    return std::ranges::none_of(relay_.pool.backends(), [](const Backend& backend) { return backend.input.busy(); });
  };
  const auto has_room = [&] {
    return are_backends_writable() && queued_bytes_ < max_queued_bytes && to_client_.owned_bytes() < max_unread_bytes;
  };
  for (;; from_client_.pop()) {
    for (MessageQueue* queue : {&urgent_, &ordered_}) {
      for (; !queue->empty() && are_backends_writable() && try_forward(*queue->front(), {}); queue->pop_front())
        queued_bytes_ -= get_queued_bytes(*queue->front());
    }
    const LineSource::Current* current = has_room() ? from_client_.peek() : nullptr;
    if (current == nullptr) break;
    handle_line(*current);
  }
  from_client_.listen(has_room());
  is_done_ = has_room() && from_client_.ended() && ordered_.empty() && urgent_.empty();
  if (!is_done_) return;
  // The client can no longer poll, so a task must not keep the session open.
  for (Backend& backend : relay_.pool.backends()) {
    if (backend.calls().empty()) backend.tasks.clear();
  }
}

void ClientToServerRelay::handle_line(const LineSource::Current& current) {
  const auto& [line, found, scanned] = current;
  if (!found.fault.empty()) return reject_line(current);
  if (found.batch && try_forward_batch(current)) return;
  for (const mcp::Message& message : found.messages) {
    if (is_cancellation(message) && handle_cancellation(message)) continue;
    auto pending_message = make_pending_message(message, scanned);
    const bool is_urgent =
        message.type == Type::response || is_cancellation(message) || find_task_owner(message) != nullptr;
    MessageQueue& queue = is_urgent ? urgent_ : ordered_;
    if (queue.empty() && try_forward(*pending_message, found.batch ? "" : line.wire)) continue;
    pending_message->copy_message();
    queued_bytes_ += get_queued_bytes(*pending_message);
    queue.push_back(std::move(pending_message));
  }
}

std::unique_ptr<PendingClientMessage> ClientToServerRelay::make_pending_message(const mcp::Message& message,
                                                                                const Scanned& scanned) {
  const Label label = is_routine(message) ? Label() : session_.caller_label();
  Backend* receiver = label.empty() || session_.is_nested() ? nullptr : find_default_receiver(message);
  if (receiver != nullptr && !label.within(receiver->tracker.label())) {
    auto text = rebuild_message(message, *receiver);
    // The values that a compartment knows may carry its own label.
    if (auto rebuilt = text ? deps_.inspector.own(std::move(*text)) : std::nullopt)
      return std::make_unique<PendingClientMessage>(relay_, std::move(*rebuilt), label & receiver->tracker.label());
  }
  return std::make_unique<PendingClientMessage>(relay_, message, label, scanned);
}

// A batch is kept whole if all its messages can go to the primary now and unchanged. Returns false if it must be split.
bool ClientToServerRelay::try_forward_batch(const LineSource::Current& current) {
  Backend& backend = relay_.pool.primary();
  const std::vector<mcp::Message>& messages = current.found.messages;
  if (!ordered_.empty() || !urgent_.empty() || !relay_.pool.is_first(backend) ||
      relay_.pool.has_conflicting_call(&backend, false) || backend.calls().size() + messages.size() > max_call_count) {
    return false;
  }
  std::vector<std::unique_ptr<PendingClientMessage>> pending_messages;
  for (const mcp::Message& message : messages) {
    if (is_cancellation(message) || message.method == "initialize") return false;
    PendingClientMessage& pending_message = *pending_messages.emplace_back(make_pending_message(message, {}));
    if (!pending_message.decide() || !pending_message.get_check().is_order_independent() ||
        !pending_message.get_check().get_decision().carries.within(backend.tracker.label()) ||
        route(pending_message).backend != &backend) {
      return false;
    }
  }
  LineForwarder forwarder(backend.input, current.line.wire, true);
  for (const auto& pending_message : pending_messages) commit_decision(*pending_message, backend, forwarder);
  std::move(forwarder).flush();
  return true;
}

// Whether the client program, and not the model, wrote all of it. A nested client is not trusted that far.
bool ClientToServerRelay::is_routine(const mcp::Message& message) const {
  if (session_.is_nested()) return false;
  if (message.method == "initialize") return !has_started_session_;
  if (message.type == Type::response) {
    const auto server_request = server_requests_.find(mcp::id_key(message.id));
    if (server_request != server_requests_.end() && server_request->second.is_roots_request) return true;
  }
  constexpr std::array<std::string_view, 9> routine{"",
                                                    "ping",
                                                    "notifications/initialized",
                                                    "notifications/roots/list_changed",
                                                    "server/discover",
                                                    "tools/list",
                                                    "prompts/list",
                                                    "resources/list",
                                                    "resources/templates/list"};
  return !message.has_payload && std::ranges::contains(routine, message.method);
}

// Returns true if the cancellation needs no further handling. It never causes a raise: where it would, it is forwarded
// without its reason.
bool ClientToServerRelay::handle_cancellation(const mcp::Message& message) {
  const std::string key = mcp::id_key(message.cancelled);
  const auto queued = std::ranges::find_if(ordered_, [&](const auto& pending_message) {
    return pending_message->message().type == Type::request && mcp::id_key(pending_message->message().id) == key;
  });
  if (queued != ordered_.end()) {
    queued_bytes_ -= get_queued_bytes(**queued);
    ordered_.erase(queued);
    return true;
  }
  for (Backend& backend : relay_.pool.backends()) {
    const Call* found = backend.find_for_client(message.cancelled);
    if (found == nullptr) continue;
    backend.tracker.drain_flows();
    backend.malformed_responses.handle_cancellation(found->record);
    const Call call = backend.remove_call(*found);
    backend.tracker.remove_refusals(call.record);
    if (&backend == &relay_.pool.primary() && call.wire_id == call.pending.id &&
        session_.caller_label().within(backend.tracker.label()))
      return false;
    Record record = make_message_record(backend.tracker, RecordKind::call, message);
    record.calls = {call.record};
    if (deps_.audit.append(std::move(record)) != 0) backend.input.write(mcp::cancellation(call.wire_id) + "\n");
    return true;
  }
  return !session_.caller_label().within(relay_.pool.primary().tracker.label());
}

// If several compartments have used the task's id, the latest task is meant.
Backend* ClientToServerRelay::find_task_owner(const mcp::Message& message) const {
  if (!message.method.starts_with("tasks/")) return nullptr;
  Backend* owner = nullptr;
  int64_t latest_record = 0;
  for (Backend& backend : relay_.pool.backends()) {
    const Task* task = backend.tasks.find(message.task);
    if (task == nullptr || task->call.record < latest_record) continue;
    owner = &backend;
    latest_record = task->call.record;
  }
  return owner;
}

// The receiver of `message`, ignoring its label. Null for a response to a compartment that has ended.
Backend* ClientToServerRelay::find_default_receiver(const mcp::Message& message) const {
  const auto server_request =
      message.type == Type::response ? server_requests_.find(mcp::id_key(message.id)) : server_requests_.end();
  if (server_request != server_requests_.end()) return relay_.pool.find(server_request->second.backend);
  Backend* owner = find_task_owner(message);
  return owner != nullptr ? owner : &relay_.pool.primary();
}

BackendPool::Route ClientToServerRelay::route(PendingClientMessage& pending_message) {
  const mcp::Message& message = pending_message.message();
  BackendPool& pool = relay_.pool;
  if (message.type == Type::response) {
    Backend* requester = find_default_receiver(message);
    return {requester, requester == nullptr ? "the server that sent the request has ended" : ""};
  }
  if (Backend* owner = find_task_owner(message)) return {owner};
  if (message.type == Type::notification && pending_message.get_check().get_decision().released.empty())
    return {&pool.primary()};
  const Decision& decision = pending_message.get_check().get_decision();
  return pool.route(decision.carries, !decision.released.empty());
}

bool ClientToServerRelay::waits_for_lower_calls(PendingClientMessage& pending_message, const Backend& backend) {
  if (backend.tracker.calls().empty() || pending_message.message().type != Type::request) return false;
  // The task may be waiting for this very message.
  if (find_task_owner(pending_message.message()) != nullptr) return false;
  if (!pending_message.grace_deadline) {
    pending_message.grace_deadline = deps_.clock.get_monotonic_time() + lower_call_grace_period;
    grace_timer_->arm_after(lower_call_grace_period + 10ms);
  }
  return deps_.clock.get_monotonic_time() < *pending_message.grace_deadline;
}

bool ClientToServerRelay::try_forward(PendingClientMessage& pending_message, std::string_view wire) {
  if (!pending_message.decide()) return false;
  const mcp::Message& message = pending_message.message();
  TransferCheck& check = pending_message.get_check();
  // Without the client's input, the server would request it again indefinitely.
  if (check.passes() && message.is_retry && pending_message.replacement() &&
      !pending_message.replacement()->message.is_retry) {
    check.withhold("unlisted-argument", "only the policy's own words may go on, while the server asks for more input");
  }
  const BackendPool::Route chosen_route = check.passes() ? route(pending_message) : BackendPool::Route{};
  if (!chosen_route.failure.empty()) {
    check.withhold("no-server", chosen_route.failure);
  }
  if (check.passes() && chosen_route.backend == nullptr) return false;

  Backend& backend = check.passes() ? *chosen_route.backend : relay_.pool.primary();
  RaiseStatus raise_status{RaiseStatus::open};
  if (check.passes()) {
    if (message.method == "tools/call" && relay_.pool.has_conflicting_call(&backend, pending_message.only_reads()))
      return false;
    const Label label = check.get_decision().carries;
    if (!label.within(backend.tracker.label()) && waits_for_lower_calls(pending_message, backend)) return false;
    raise_status = session_.admit_to(backend.tracker, label);
    if (raise_status.state == RaiseStatus::wait) return false;
    if (raise_status.state == RaiseStatus::closed) {
      check.block("not-raised");
    } else if (backend.calls().size() >= max_call_count) {
      check.block("no-room", fmt::format("{} calls are unanswered. Wait for some to finish", max_call_count));
    }
  }
  LineForwarder forwarder(backend.input, wire, false);
  commit_decision(pending_message, backend, forwarder, raise_status.explanation);
  std::move(forwarder).flush();
  return true;
}

// The only function in which a decision takes effect, so what is forwarded matches the audit record. A non-empty
// `explanation` replaces the denial's message.
void ClientToServerRelay::commit_decision(PendingClientMessage& pending_message, Backend& backend,
                                          LineForwarder& forwarder, const std::string& explanation) {
  const mcp::Message& message = pending_message.message();
  TransferCheck& check = pending_message.get_check();
  backend.tracker.drain_flows();
  // This can throw, so it must precede the record that says the message was sent.
  if (check.passes()) pending_message.record_file_changes();
  auto permit = std::move(check).commit(make_message_record(backend.tracker, RecordKind::call, message));
  if (!permit) {
    const Denial& denial = permit.error();
    send_refusal(message, denial.record_id == 0 || explanation.empty() ? denial.message : explanation);
    return forwarder.drop();
  }
  const mcp::Message& sent = pending_message.replacement() ? pending_message.replacement()->message : message;
  std::vector<mcp::Edit> edits;
  const auto server_request =
      message.type == Type::response ? server_requests_.find(mcp::id_key(message.id)) : server_requests_.end();
  if (server_request != server_requests_.end() && server_request->second.id != server_request->second.client_id)
    mcp::add_id_edit(edits, sent.id, server_request->second.id);
  // A released call is rebuilt without "task", but its client still expects a task.
  if (message.wants_task && !sent.wants_task && !sent.params.empty())
    edits.push_back({sent.params.substr(1, 0), R"("task":{},)"});
  track_message(pending_message, backend, *permit);
  const bool is_unchanged = edits.empty() && !pending_message.replacement() && !pending_message.is_rebuilt();
  forwarder.forward(std::move(*permit), message,
                    is_unchanged ? std::nullopt : std::optional(mcp::apply(sent.text, std::move(edits))));
}

void ClientToServerRelay::track_message(PendingClientMessage& pending_message, Backend& backend, const Permit& permit) {
  const mcp::Message& message = pending_message.message();
  const mcp::Message& sent = pending_message.replacement() ? pending_message.replacement()->message : message;
  backend.has_served = true;
  const Label label = permit.get_decision().carries;
  if (message.method == "initialize") {
    relay_.pool.store_handshake(sent.text, label);
    remove_discovery_probe(backend);
  }
  if (message.method == "tools/call") relay_.pool.handle_tool_call();
  if (message.method == "notifications/roots/list_changed") relay_.pool.retire_others();
  has_started_session_ |= message.method != "server/discover" && message.method != "ping";
  if (message.type == Type::request) {
    const std::string_view request = Subscriptions::is_subscription_method(message.method)
                                         ? sent.text
                                         : message.text.substr(0, max_stored_request_bytes);
    backend.add_call({mcp::Pending(message), std::string(sent.id), message.method, message.name, permit.get_record_id(),
                      pending_message.only_reads(), std::string(request), pending_message.targets(),
                      permit.describe_substitution(), label,
                      std::string(message.method.starts_with("tasks/") ? message.task : "")});
    backend.known_values.add_from_request(sent);
  } else if (message.type == Type::response) {
    if (const auto server_request = server_requests_.extract(mcp::id_key(message.id));
        server_request && server_request.mapped().is_roots_request)
      backend.handle_roots_response();
  }
}

void ClientToServerRelay::send_refusal(const mcp::Message& message, const std::string& text) {
  if (message.type == Type::request) to_client_.write(mcp::Pending(message).refusal(text) + "\n");
  if (message.type != Type::response) return;
  const auto server_request = server_requests_.extract(mcp::id_key(message.id));
  if (Backend* requester = server_request ? relay_.pool.find(server_request.mapped().backend) : nullptr)
    send_error_to_server(*requester, server_request.mapped().id, "papc withheld the client's response");
}

// Sends an error, which contains none of the line's bytes, for each request that a malformed line concerns.
void ClientToServerRelay::reject_line(const LineSource::Current& current) {
  mcp::Salvage salvage = current.line.too_long.value_or(mcp::Salvage());
  salvage.feed(current.line.text);
  const std::string id = salvage.id();
  const std::string text = describe_rejection("client", current.found.fault);
  deps_.audit.append(make_malformed_record(relay_.pool.primary().tracker, RecordKind::call, current.found.fault));
  const bool is_request = !id.empty() && salvage.has_method();
  if (const auto server_request = id.empty() || is_request ? decltype(server_requests_)::node_type()
                                                           : server_requests_.extract(mcp::id_key(id))) {
    if (Backend* requester = relay_.pool.find(server_request.mapped().backend))
      send_error_to_server(*requester, server_request.mapped().id,
                           session_.is_nested() ? "papc withheld the client's response" : text);
  }
  to_client_.write(mcp::error_response(is_request ? id : "",
                                       is_request ? mcp::ErrorCode::invalid_request : mcp::ErrorCode::parse, text) +
                   "\n");
}

// Each replica numbers its requests from 0, so the ids of all but the first backend are rewritten.
std::string ClientToServerRelay::add_server_request(const Backend& backend, const mcp::Message& request) {
  std::string id = relay_.pool.is_first(backend) ? std::string(request.id) : replica_request_ids_.generate_id();
  if (server_requests_.size() >= max_call_count) server_requests_.erase(server_requests_.begin());
  server_requests_[mcp::id_key(id)] = {backend.tracker.id(), std::string(request.id), id,
                                       request.method == "roots/list"};
  return id;
}

auto ClientToServerRelay::find_server_request(const Backend& backend, std::string_view id) const
    -> std::map<std::string, ServerRequest>::const_iterator {
  return std::ranges::find_if(server_requests_, [&](const auto& entry) {
    return entry.second.backend == backend.tracker.id() && entry.second.id == id;
  });
}

bool ClientToServerRelay::has_server_request(const Backend& backend, std::string_view id) const {
  return relay_.pool.is_first(backend) || find_server_request(backend, id) != server_requests_.end();
}

std::string ClientToServerRelay::remove_server_request(const Backend& backend, std::string_view id) {
  if (relay_.pool.is_first(backend)) {
    server_requests_.erase(mcp::id_key(id));
    return std::string(id);
  }
  const auto server_request = find_server_request(backend, id);
  return server_request == server_requests_.end() ? "" : server_requests_.extract(server_request).mapped().client_id;
}

}  // namespace papc
