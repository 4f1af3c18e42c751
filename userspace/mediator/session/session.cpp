#include "mediator/session/session.h"

#include <fmt/core.h>

#include "base/error.h"
#include "mediator/session/transfer_check.h"

namespace papc {

Session::Session(SessionPlan& plan, const SessionDependencies& deps)
    : deps_(deps),
      boundary_(deps.clock, [this](const std::string& reason) { finish(failure_status, reason); }),
      reservation_(std::move(plan.resources), [this](const std::string& reason) { boundary_.fail(reason); }),
      identity_(std::move(plan.identity)),
      to_caller_(make_sink(std::move(plan.launched.client_streams[STDOUT_FILENO]))),
      caller_errors_(make_sink(std::move(plan.launched.client_streams[STDERR_FILENO]))),
      stderr_limit_(deps.mode.get_effective_limit(plan.launched.stderr_limit)),
      client_link_(std::move(plan.client_link)),
      parent_(plan.parent),
      input_label_(plan.launched.input_label),
      finish_(std::move(plan.finish)) {
  client_link_.add_conversation(identity_.conversation.name);
  if (deps.mode.is_observing()) caller_errors_.write("papc: " + std::string(observing_notice) + ".\n");
}

GatedSink Session::make_sink(Fd fd) {
  return {deps_.loop,           boundary_,         deps_.leases, identity_.conversation, std::move(fd),
          make_step_callback(), get_stream_owner()};
}

void Session::step() {
  if (has_finished()) return;
  boundary_.run([this] {
    advance();
    reservation_.resize(get_buffered_bytes() + to_caller_.owned_bytes() + caller_errors_.owned_bytes());
  });
}

void Session::signal(int number) {
  boundary_.run([&] { handle_signal(number); });
}

void Session::resize(const winsize& size) {
  boundary_.run([&] { handle_resize(size); });
}

void Session::finish(int status, const std::string& message) {
  if (finish_) std::exchange(finish_, nullptr)(status, message);
}

CompartmentTracker& Session::parent() const {
  CompartmentTracker* parent = deps_.trackers.find(parent_);
  if (parent == nullptr) throw Error("the compartment that started this one has ended");
  return *parent;
}

void Session::join_project_conversation() {
  const std::string name = client_link_.get_project_conversation();
  if (!name.empty()) boundary_.run([&] { move_to_conversation(name); });
}

void Session::move_to_conversation(const std::string& name) {
  const Conversation& current = deps_.conversations.at(identity_.conversation);
  // A move would escape these restrictions. A session that stays still receives the project's label.
  if (!current.label.empty() || current.is_narrowed() || deps_.vault.redactions.has_redactions(identity_.conversation))
    return;
  identity_.conversation.name = name;
  client_link_.add_conversation(name);
  for (const auto& [id, tracker] : deps_.trackers.get_all()) {
    if (tracker->identity().session != identity_.session) continue;
    tracker->drain_flows();
    tracker->set_conversation(identity_.conversation);
  }
}

Label Session::caller_label() const {
  return deps_.conversations.at(identity_.conversation).label | input_label_ |
         client_link_.get_linked_label(deps_.conversations) | (is_nested() ? parent().label() : Label());
}

Destination Session::get_caller_destination() const {
  return deps_.mode.get_effective_destination(get_agent_destination(deps_, identity_));
}

void Session::wait_for_lease() {
  if (std::exchange(is_waiting_for_lease_, true)) return;
  deps_.leases.wait_until_applied(identity_.conversation, callback_guard_.guard([this] {
    is_waiting_for_lease_ = false;
    step();
  }));
}

RaiseStatus Session::admit_to(CompartmentTracker& receiver, Label label) {
  if (deps_.leases.is_pending(identity_.conversation)) {
    wait_for_lease();
    return {RaiseStatus::wait};
  }
  if (label.within(receiver.label())) return {RaiseStatus::open};
  RaiseAttempt& attempt = raises_[receiver.id()];
  if (attempt.is_pending) return {RaiseStatus::wait};
  if (const auto failure = std::exchange(attempt.failure, {}); failure && attempt.label == label)
    return {RaiseStatus::closed, *failure};
  attempt = {true, label};
  const auto on_raised = [this, label, &receiver](papc_verdict verdict, const std::string& held_file) {
    if (verdict == PAPC_ALLOW) {
      raises_.erase(receiver.id());
    } else {
      raises_[receiver.id()] = {false, label, explain_refused_raise(receiver, label, verdict, held_file)};
    }
    step();
  };
  receiver.raise(label, callback_guard_.guard(boundary_.wrap(on_raised)));
  return {RaiseStatus::wait};
}

std::string Session::explain_refused_raise(const CompartmentTracker& receiver, Label label, papc_verdict verdict,
                                           const std::string& held_file) const {
  // The name of a held file may encode data at the receiver's label.
  const bool may_show_name = receiver.label().within(label);
  std::string text = deps_.decision_engine.without_items(
      explain_undelivered(make_situation(receiver), label, verdict, may_show_name ? held_file : ""));
  const Label foreign = label - deps_.conversations.at(identity_.conversation).label;
  for (const std::string& name : client_link_.find_linked_conversations(deps_.conversations, foreign)) {
    text += fmt::format(
        "\nThis chat may also be the conversation \"{}\", whose label therefore applies here. To clear it, run "
        "`{}` and clear the chat.",
        name, end_command(name));
  }
  return text;
}

// A command's output has no TransferCheck, so with --observe this records the first output of each owner that would
// have been replaced.
void Session::record_overruled_output(const CompartmentTracker& sender, Label label) {
  if (identity_.server != exec_server) return;
  const Label overruled =
      deps_.mode.get_overruled_owners(label, get_agent_destination(deps_, identity_).label) - overruled_owners_;
  if (overruled.empty()) return;
  overruled_owners_ |= overruled;
  Record record = sender.record(RecordKind::result);
  record.operation = "output";
  record.object_label = deps_.policy.join(overruled, ",");
  record.would = name_of(Action::safe_view);
  record.reason = overruled.within(sender.label()) ? "abstract" : "item";
  deps_.audit.append(std::move(record));
}

RaiseStatus Session::admit_to_caller(CompartmentTracker& sender, Label label) {
  record_overruled_output(sender, label);
  if (!label.within(deps_.conversations.at(identity_.conversation).label)) {
    sender.drain_flows();
    Record cause = sender.record(RecordKind::raise);
    cause.calls = sender.calls();
    try {
      deps_.leases.raise_conversation(identity_.conversation, label, sender.sources(), std::move(cause));
    } catch (const Error& error) {
      return {RaiseStatus::closed, "papc withheld labelled output, because " + std::string(error.what()) +
                                       ". Make room on the daemon's disk, and try again."};
    }
  }
  return is_nested() ? admit_to(parent(), label) : RaiseStatus{RaiseStatus::open};
}

Situation Session::make_situation(const CompartmentTracker& tracker, std::string_view request) const {
  const Conversation& conversation = deps_.conversations.at(identity_.conversation);
  Situation now{deps_.policy,
                *identity_.principal,
                identity_.conversation.name,
                identity_.home,
                {},
                deps_.conversations.clearance(identity_.conversation, *identity_.principal),
                tracker.ceiling(),
                conversation.is_narrowed(),
                request};
  // A source's name may encode data at its reader's label, so none is shown to a nested caller, whose label may be
  // lower.
  if (!is_nested()) now.sources = conversation.sources;
  return now;
}

std::string Session::explain(const CompartmentTracker& refused, std::span<const Refusal> refusals,
                             std::string_view request) const {
  Situation now = make_situation(refused, request);
  // An unlabelled compartment's explanation may go to an unlabelled sink, such as a log.
  if (refused.label().empty()) now.sources.clear();
  return deps_.decision_engine.without_items(papc::explain(now, refusals));
}

}  // namespace papc
