#include "mediator/relay/server_to_client_relay.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "mediation/schema.h"

namespace papc {
namespace {

using Type = mcp::Message::Type;
using Form = Decision::Form;

const Call* find_subscription(const Backend& backend, std::string_view id) {
  const Call* call = id.empty() ? nullptr : backend.find_call(id);
  return call != nullptr && call->is_subscription() ? call : nullptr;
}

void add_paragraph(std::string& text, const std::string& more) {
  if (!more.empty()) text += (text.empty() ? "" : "\n\n") + more;
}

}  // namespace

ServerToClientRelay::ServerToClientRelay(Relay& relay, ClientToServerRelay& to_server, GatedSink& to_client,
                                         GatedSink& errors)
    : relay_(relay),
      session_(relay.session),
      deps_(relay.deps),
      to_server_(to_server),
      to_client_(to_client),
      errors_(errors) {}

void ServerToClientRelay::advance(Backend& backend) {
  LineSource& output = backend.output;
  output.set_hashes_always(session_.identity().sees_only_abstractions());
  while (!to_client_.busy() && output.peek() != nullptr && try_forward(backend, *output.peek())) output.pop();
  fail_unanswered_calls(backend);
  output.listen(!to_client_.busy() && output.peek() == nullptr);
  if (&backend == &relay_.pool.primary() || !backend.has_ended()) return;
  while (!backend.calls().empty()) {
    to_client_.write(
        backend.remove_call(backend.calls().begin()->second)
            .pending.refusal("The replica of the server that papc started for this call exited before it responded.") +
        "\n");
  }
}

TransferCheck ServerToClientRelay::check_message(Backend& backend, const mcp::Message& message, const Scanned& scanned,
                                                 Label label) const {
  const Identity& identity = session_.identity();
  const Call* call = find_origin(backend, message);
  // A server's self-description contains no data from its sources.
  const bool is_content = call == nullptr || (call->method != "initialize" && call->method != "server/discover" &&
                                              call->method != "ping" && call->method != "tools/list");
  // A package that it fetches at startup counts as a source only if that source is screened.
  const uint32_t traits = backend.tracker.traits_in_calls() | (backend.tracker.traits() & PAPC_SCREENED) |
                          (relay_.server.screen ? PAPC_SCREENED : 0);

  TransferRequest request =
      make_request_to_agent(deps_, identity, label, make_origin(identity, is_content ? traits : 0));
  request.transfer.payload = message.text;
  request.transfer.scanned = scanned;
  request.transfer.exempt = get_numeric_ids(message);
  request.subject = !message.result.empty() ? message.result : !message.params.empty() ? message.params : message.text;
  request.tool = call == nullptr ? message.method : call->tool.empty() ? call->method : call->tool;
  if (call != nullptr && !call->targets.empty()) request.target = call->targets.back();
  TransferCheck check(deps_, identity, std::move(request));
  if (check.get_decision().form != Form::rewritten) return check;

  const auto changed = deps_.inspector.own(check.get_decision().text);
  const std::string& schema = relay_.catalogue.at(call != nullptr ? call->tool : "").output_schema;
  if (!changed || changed->message.id != message.id || changed->message.method != message.method ||
      changed->message.type != message.type) {
    check.withhold("invalid-safe-view");
  } else if (!schema.empty() && changed->message.structured != message.structured &&
             !conforms(schema, changed->message.structured)) {
    check.withhold("invalid-safe-view", "the tool's outputSchema does not allow an abstraction there");
  }
  return check;
}

bool ServerToClientRelay::try_forward(Backend& backend, const LineSource::Current& current) {
  const auto& [line, found, scanned] = current;
  if (!found.fault.empty()) {
    reject_line(backend, current);
    return true;
  }
  if (backend.consume_handshake_response(found.messages.front())) return true;
  if (!found.batch && backend.tool_list_query.consume_response(found.messages.front())) return true;
  if (auto updates =
          found.batch ? std::nullopt : relay_.pool.subscriptions().consume_response(backend, found.messages.front())) {
    // Whether a higher-labelled server responds must not be observable by the client.
    if (!updates->empty() && backend.tracker.label().within(session_.caller_label()))
      to_client_.write(std::move(*updates));
    return true;
  }
  if (!backend.tracker.drain_flows()) return false;

  const Label label = backend.tracker.label();
  std::vector<std::optional<TransferCheck>> checks(found.messages.size());
  Label carried;
  for (size_t i = 0; i < checks.size(); ++i) {
    if (is_discarded(backend, found.messages[i])) continue;
    const TransferCheck& check = checks[i].emplace(check_message(backend, found.messages[i], scanned, label));
    // A denial also reveals information about the payload.
    carried |= check.get_decision().carries | (label & check.get_transfer().destination.label);
  }
  if (!backend.is_redaction_recorded) {
    for (auto&& [message, check] : std::views::zip(found.messages, checks)) {
      if (!check || !check->is_substituted()) continue;
      record_redaction(backend, message);
      backend.is_redaction_recorded = true;
    }
    if (backend.tracker.is_resolving_files()) return false;
  }
  const RaiseStatus raise_status = session_.admit_to_caller(backend.tracker, carried);
  if (raise_status.state == RaiseStatus::wait) return false;
  backend.is_redaction_recorded = false;

  LineForwarder forwarder(to_client_, line.wire, found.batch);
  for (auto&& [message, check] : std::views::zip(found.messages, checks)) {
    if (check) {
      commit_decision(backend, message, std::move(*check), raise_status, forwarder);
    } else {
      forwarder.drop();
    }
  }
  std::move(forwarder).flush();
  return true;
}

void ServerToClientRelay::record_redaction(Backend& backend, const mcp::Message& message) {
  SourceFiles files;
  if (const Task* task = find_task(backend, message)) files = task->files_read;
  if (const Call* call = find_origin(backend, message)) {
    const auto& tools = relay_.server.profile.tools;
    const auto tool = tools.find(call->tool);
    if (tool != tools.end() && tool->second.effect != Effect::send) files.paths.insert_range(call->targets);
  }
  backend.tracker.record_redaction(std::move(files));
}

// A discarded message is not addressed to the client, so it raises nothing and has no audit record.
bool ServerToClientRelay::is_discarded(const Backend& backend, const mcp::Message& message) const {
  if (message.method == "notifications/cancelled" && !message.cancelled.empty())
    return find_subscription(backend, message.cancelled) == nullptr &&
           !to_server_.has_server_request(backend, message.cancelled);
  // The client sees one server, so a replica's list notifications and unmatched responses are dropped.
  if (&backend == &relay_.pool.primary()) return false;
  if (message.type == Type::response) return backend.find_call(message.id) == nullptr;
  return message.subscription.empty() ? message.method.ends_with("/list_changed")
                                      : find_subscription(backend, message.subscription) == nullptr;
}

// The only function in which a decision takes effect, so what is forwarded matches the audit record.
void ServerToClientRelay::commit_decision(Backend& backend, const mcp::Message& message, TransferCheck check,
                                          const RaiseStatus& raise_status, LineForwarder& forwarder) {
  const CallOutcome outcome(backend, message);
  const auto& [call, task, refusals, report] = outcome;
  const bool is_raise_refused = raise_status.state == RaiseStatus::closed;
  if (is_raise_refused) check.block("not-raised");
  // An abstraction can replace only a response.
  if (check.get_decision().form == Form::words && !call) check.block("abstract");

  Record record = make_message_record(backend.tracker, RecordKind::result, message);
  if (call) record.calls = {call->record};
  if (task != nullptr && !std::ranges::contains(record.calls, task->call.record))
    record.calls.insert(record.calls.begin(), task->call.record);
  auto permit = std::move(check).commit(std::move(record));
  if (permit) {
    auto replacement = edit_message(backend, message, outcome, *permit);
    return forwarder.forward(std::move(*permit), message, std::move(replacement));
  }

  const Denial& denial = permit.error();
  const bool is_recorded = denial.record_id != 0;
  if (message.type == Type::request) send_error_to_server(backend, message.id, "papc withheld this request");
  std::string note = report;
  add_paragraph(note, "The server has answered this call. " +
                          (is_recorded && is_raise_refused ? raise_status.explanation : denial.message));
  // These two failures are transient, so a task's client is not told that the task has ended.
  const bool is_transient = !is_recorded || is_raise_refused;
  forwarder.substitute_error(
      denial, call && is_transient ? call->pending.refusal(note) : outcome.make_response(message, note, true));
}

// Updates the session's state for a permitted message. Returns its replacement: nullopt for none, or "" to drop it.
std::optional<std::string> ServerToClientRelay::edit_message(Backend& backend, const mcp::Message& message,
                                                             const CallOutcome& outcome, const Permit& permit) {
  const auto& [call, task, refusals, report] = outcome;
  const Decision& decision = permit.get_decision();
  std::string note = report;
  add_paragraph(note, permit.describe_substitution());
  if (decision.form == Form::words) {
    if (call->method == "ping") return call->pending.result("");
    // A client throws if a tool with an outputSchema succeeds without structured content.
    const bool is_plain =
        relay_.catalogue.at(outcome.get_origin().tool).output_schema.empty() && message.structured.empty();
    return outcome.make_response(message, decision.text + "\n\n" + note, !is_plain);
  }

  if (!refusals.empty() && (message.failed || std::ranges::any_of(refusals, &Refusal::concerns_a_label))) {
    add_paragraph(note, session_.explain(backend.tracker, refusals, outcome.get_origin().request));
  }
  if (call && !message.failed) relay_.pool.subscriptions().handle_success(*call);
  if (call) backend.known_values.add_from_response(call->method, message);
  if (call && call->method == "tools/list") relay_.catalogue.learn(message.result, permit.get_transfer().label.empty());
  const auto rewritten = decision.form == Form::rewritten ? deps_.inspector.own(decision.text) : std::nullopt;
  const mcp::Message& sent = rewritten ? rewritten->message : message;

  std::vector<mcp::Edit> edits;
  if (call && call->wire_id != call->pending.id) mcp::add_id_edit(edits, sent.id, call->pending.id);
  if (message.type == Type::request) mcp::add_id_edit(edits, sent.id, to_server_.add_server_request(backend, message));
  if (const Call* subscription = find_subscription(backend, message.subscription)) subscription->is_acknowledged = true;
  // From revision 2026-07-28, a server cancels nothing of its own, but ends the client's subscriptions that way.
  const bool cancels = message.method == "notifications/cancelled" && !sent.cancelled.empty();
  if (const Call* ended = cancels ? find_subscription(backend, message.cancelled) : nullptr) {
    backend.remove_call(*ended);
  } else if (cancels) {
    const std::string id = to_server_.remove_server_request(backend, message.cancelled);
    if (id.empty()) return "";  // an earlier message of the same batch cancelled it
    mcp::add_id_edit(edits, sent.cancelled, id);
  }
  if (auto edit = note.empty() ? std::nullopt : mcp::annotate(sent, note)) edits.push_back(std::move(*edit));
  if (auto edit = decision.carries.empty() ? std::nullopt : mcp::make_private(sent)) edits.push_back(std::move(*edit));
  return edits.empty() && !rewritten ? std::nullopt : std::optional(mcp::apply(sent.text, std::move(edits)));
}

// Sends an error, which contains none of the line's bytes, for each request that a malformed line concerns.
void ServerToClientRelay::reject_line(Backend& backend, const LineSource::Current& current) {
  const std::string& fault = current.found.fault;
  mcp::Salvage salvage = current.line.too_long.value_or(mcp::Salvage());
  salvage.feed(current.line.text);
  const std::string text = describe_rejection("server", get_visible_error(backend.tracker, fault));
  Record record = make_malformed_record(backend.tracker, RecordKind::result, fault);
  bool is_reported = false;
  for (const mcp::Salvage::Part& part : salvage.parts()) {
    const Call* call = part.id.empty() || part.has_method ? nullptr : backend.find_call(part.id);
    if (call != nullptr) {
      if (record.calls.empty()) record.calls = {call->record};
      backend.malformed_responses.add_matched_response({call->record, call->wire_id, fault}, salvage.is_embedded());
      is_reported = true;
    } else if (part.has_method && !part.plain_id().empty() && !salvage.is_embedded()) {
      send_error_to_server(backend, part.plain_id(), text);
      is_reported = true;
    } else if (part.has_outcome && !part.has_method && part.id.empty() && !part.follows_text) {
      backend.malformed_responses.add_unmatched_response(fault);
    }
  }
  backend.tracker.drain_flows();
  deps_.audit.append(std::move(record));
  if (is_reported && !salvage.is_embedded()) return;
  write_to_stderr(backend, text + " It began: " +
                               printable(deps_.decision_engine
                                             .without_items(deps_.decision_engine.truncate(current.line.text, 4096))
                                             .substr(0, 200)) +
                               "\n");
}

// The server controls `fault`, so it is shown only to an agent that may receive the server's label.
std::string ServerToClientRelay::get_visible_error(const CompartmentTracker& tracker, const std::string& fault) const {
  return tracker.label().within(session_.get_caller_destination().label) ? fault : "it is malformed";
}

void ServerToClientRelay::fail_unanswered_calls(Backend& backend) {
  CompartmentTracker& tracker = backend.tracker;
  while (const MalformedResponseTracker::FailedCall* failed_call = backend.malformed_responses.find_failed_call()) {
    if (!tracker.drain_flows()) return;
    // The conversation is raised first, as for a result.
    const std::string text = describe_rejection("server", get_visible_error(tracker, failed_call->fault));
    const RaiseStatus raise_status =
        session_.admit_to_caller(tracker, tracker.label() & session_.get_caller_destination().label);
    if (raise_status.state == RaiseStatus::wait) return;
    const Call call = backend.remove_call(*backend.find_call(failed_call->wire_id, failed_call->call));
    tracker.remove_refusals(call.record);
    to_client_.write(call.pending.refusal(raise_status.state == RaiseStatus::open ? text : raise_status.explanation) +
                     "\n");
  }
}

void ServerToClientRelay::write_to_stderr(Backend& backend, std::string_view text) {
  const Label label = backend.tracker.label();
  if (label.empty()) {
    if (errors_.owned_bytes() < max_unread_bytes) errors_.write(deps_.decision_engine.without_items(text));
  } else if (!std::exchange(backend.is_stderr_withheld, true)) {
    errors_.write(fmt::format("papc: the server's stderr is withheld from here on, since it holds data of {}\n",
                              deps_.policy.join(label, ", ")));
  }
}

}  // namespace papc
