// `papc exec`: relays bytes in each direction, each chunk once the receiver's label covers it.
#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "mcp/json_text.h"
#include "mediator/relay/output_filter.h"
#include "mediator/relay/session_factory.h"
#include "mediator/session/redactions.h"
#include "mediator/session/transfer_check.h"

namespace papc {
namespace {

constexpr size_t max_minor_refusal_count = 16;
constexpr size_t max_recent_input_bytes = 4096;

Fd duplicate_terminal(const Fd& input) { return isatty(input.get()) != 0 ? duplicate(input.get()) : Fd(); }

class ExecSession final : public Session {
 public:
  ExecSession(SessionPlan plan, const RelayDependencies& deps)
      : Session(plan, deps),
        tracker_(deps, boundary_, identity(), plan.launched.compartment, make_step_callback()),
        terminal_(duplicate_terminal(plan.launched.server_streams[STDIN_FILENO])),
        to_program_(make_sink(std::move(plan.launched.server_streams[STDIN_FILENO]))),
        input_(*this, std::move(plan.launched.client_streams[STDIN_FILENO]), to_program_),
        output_(*this, std::move(plan.launched.server_streams[STDOUT_FILENO]), to_caller_),
        errors_(*this, std::move(plan.launched.server_streams[STDERR_FILENO]), caller_errors_) {}

 private:
  void handle_signal(int number) override { tracker_.signal(number); }

  void handle_resize(const winsize& size) override {
    if (terminal_) window_ = size;
    step();
  }

  struct Stream {
    Stream(ExecSession& session, Fd fd, GatedSink& to)
        : sink(to),
          source(session.deps_.loop, std::move(fd), session.boundary_.wrap([this, &session] {
            std::array<char, 65536> chunk;
            pending.append(chunk.data(), source.read(chunk));
            session.step();
          }),
                 session.get_stream_owner()),
          filter(session.boundary_, static_cast<bool>(session.terminal_), session.make_step_callback()) {}

    bool done() const {
      return source.ended() && pending.empty() && filter.is_empty() && ready.empty() && !sink.busy();
    }

    std::string pending;
    std::string ready;      // checked for items
    std::string collected;  // for an abstract view
    GatedSink& sink;
    Source source;
    OutputFilter filter;
  };

  static bool is_admitted(const RaiseStatus& raise_status) {
    if (raise_status.state == RaiseStatus::closed) throw Error(raise_status.explanation);
    return raise_status.state == RaiseStatus::open;
  }

  // Propagates a closed reader to the source, so that the writer gets EPIPE.
  static void forward_ready_bytes(Stream& stream, bool may_pass) {
    if (may_pass && !stream.ready.empty()) stream.sink.write(std::exchange(stream.ready, {}));
    if (stream.sink.closed()) {
      stream.source.close();
      stream.filter.remove_held();
    }
    const bool has_room = stream.ready.empty() && !stream.sink.busy();
    stream.source.listen(has_room);
    stream.filter.set_reading(has_room);
  }

  void check_items(Stream& stream, const Destination& destination) {
    const DecisionEngine& decision_engine = deps_.decision_engine;
    const bool has_ended = stream.source.ended();
    const bool is_screened = (tracker_.traits() & PAPC_SCREENED) != 0 && decision_engine.screen();
    bool has_replaced = false;
    std::string text = stream.filter.redact(std::exchange(stream.pending, {}), has_ended,
                                            {decision_engine, destination, items_label_, &has_replaced}, recent_input_);
    if (has_replaced) record_redaction();
    text = stream.filter.split_for_screening(std::move(text), has_ended,
                                             is_screened ? &*decision_engine.screen() : nullptr);
    if (text.empty()) return;
    text = screen_output(std::move(text));
    stream.ready = stream.ready.empty() ? std::move(text) : std::move(stream.ready) + text;
  }

  // A command reads many files that it does not print, so the file behind a redacted output is not known.
  void record_redaction() {
    if (!std::exchange(is_redaction_recorded_, true))
      Redactions(deps_.vault.redactions, deps_.hash, identity().conversation).add_unknown_file();
  }

  // Checks output from an external or screened source like a tool result, and records it if the decision has an effect.
  std::string screen_output(std::string text) {
    const Origin origin = make_origin(identity(), tracker_.traits());
    const bool is_narrowed = deps_.conversations.at(identity().conversation).is_narrowed();
    if (!origin.screened && (!origin.external || is_narrowed || std::exchange(has_checked_external_, true)))
      return text;
    const std::string payload = mcp::quote(text);
    TransferRequest request = make_request_to_agent(deps_, identity(), {}, origin);
    request.subject = request.transfer.payload = payload;
    TransferCheck check(deps_, identity(), std::move(request));
    if (check.get_decision().reason.empty() && (is_narrowed || !check.get_decision().narrows)) return text;
    check.set_recorded_label(tracker_.label());
    const auto permit = std::move(check).commit(tracker_.record(RecordKind::result));
    if (!permit) throw Error(permit.error().message);
    if (!permit->is_substituted()) return text;
    record_redaction();
    if (caller_errors_.owned_bytes() < max_unread_bytes) caller_errors_.write(permit->describe_substitution() + "\n");
    return mcp::unquote(permit->get_decision().text);
  }

  size_t get_buffered_bytes() const override {
    size_t total_bytes = to_program_.owned_bytes();
    for (const Stream* stream : {&input_, &output_, &errors_})
      total_bytes += stream->pending.capacity() + stream->ready.capacity() + stream->collected.capacity();
    return total_bytes;
  }

  void advance() override {
    const bool exited = tracker_.status().has_value();
    if (exited) to_program_.close();
    if (terminal_) {
      recent_input_ += input_.pending;
      recent_input_.erase(0, recent_input_.size() - std::min(recent_input_.size(), max_recent_input_bytes));
    }
    input_.ready += std::exchange(input_.pending, {});
    forward_ready_bytes(
        input_, !input_.ready.empty() && (to_program_.closed() || is_admitted(admit_to(tracker_, caller_label()))));
    if (input_.done()) to_program_.close();
    // The window size is input, so it requires the same raise.
    if (window_ && !exited && is_admitted(admit_to(tracker_, caller_label()))) {
      ioctl(terminal_.get(), TIOCSWINSZ, &*window_);
      window_.reset();
    }

    const bool complete = tracker_.drain_flows();
    for (Refusal& refusal : complete ? tracker_.remove_refusals(0) : std::vector<Refusal>()) {
      auto& kept = refusal.concerns_a_label() ? refusals_ : minor_refusals_;
      if (refusal.concerns_a_label() || kept.size() < max_minor_refusal_count) kept.push_back(std::move(refusal));
    }
    const Label label = tracker_.label();
    const Destination caller = get_caller_destination();
    if (!label.within(caller.label)) return abstract_output(label, exited && complete);
    Destination error_file = caller;
    error_file.label = caller.label & stderr_limit_;
    Destination output_file = caller;
    output_file.label = caller.label & tracker_.cap();
    check_items(output_, output_file);
    check_items(errors_, error_file);

    const bool has_output = !output_.ready.empty() || !errors_.ready.empty() || !refusals_.empty() || exited;
    const bool may_pass = has_output && is_admitted(admit_to_caller(tracker_, label | items_label_));
    if (!label.within(stderr_limit_)) withhold_errors();
    forward_ready_bytes(output_, may_pass);
    forward_ready_bytes(errors_, may_pass);
    if (!may_pass) return;

    const bool ended = exited && complete && output_.done() && errors_.done();
    if (ended && *tracker_.status() != 0)
      refusals_.append_range(std::exchange(minor_refusals_, {}) | std::views::as_rvalue);
    if (!refusals_.empty() && caller_errors_.owned_bytes() < max_unread_bytes)
      caller_errors_.write(explain(tracker_, refusals_) + "\n");
    refusals_.clear();
    if (ended && !caller_errors_.busy()) finish(*tracker_.status());
  }

  // The caller may not receive `label` raw. Output is collected, and the policy's abstraction is sent at exit.
  void abstract_output(Label label, bool exited) {
    for (Stream* stream : {&output_, &errors_}) {
      const std::string held = stream->filter.remove_held();
      if (stream->collected.size() < max_unread_bytes) stream->collected += stream->ready + held + stream->pending;
      stream->ready.clear();
      stream->pending.clear();
      stream->source.listen(true);
    }
    refusals_.clear();
    if (!exited || !output_.source.ended() || !errors_.source.ended()) return;
    if (!std::exchange(is_abstraction_sent_, true)) {
      const std::string payload =
          mcp::quote(output_.collected + (errors_.collected.empty() ? "" : "\n") + errors_.collected);
      TransferRequest request = make_request_to_agent(deps_, identity(), label, {identity().principal->privilege});
      request.transfer.destination.abstract_only = true;
      request.subject = request.transfer.payload = payload;
      const auto permit =
          TransferCheck(deps_, identity(), std::move(request)).commit(tracker_.record(RecordKind::result));
      if (!permit && permit.error().record_id == 0) throw Error(permit.error().message);
      if (permit && permit->get_decision().form == Decision::Form::words)
        to_caller_.write(permit->get_decision().text + "\n");
      caller_errors_.write((permit ? permit->describe_substitution() : permit.error().message) + "\n");
    }
    if (!to_caller_.busy() && !caller_errors_.busy()) finish(std::min(*tracker_.status(), 1));
  }

  void withhold_errors() {
    if (errors_.ready.empty() && refusals_.empty() && minor_refusals_.empty()) return;
    errors_.ready.clear();
    refusals_.clear();
    minor_refusals_.clear();
    if (std::exchange(is_stderr_withheld_, true)) return;
    caller_errors_.write(
        "papc: stderr is withheld from here on, since it goes to a file that is lower than the command's label. `papc "
        "audit log` lists any refusals.\n");
  }

  CompartmentTracker tracker_;
  Fd terminal_;
  std::optional<winsize> window_;  // not yet applied
  GatedSink to_program_;
  Stream input_;
  Stream output_;
  Stream errors_;
  Label items_label_;  // the owners of the items that have been forwarded raw
  std::vector<Refusal> refusals_;
  std::vector<Refusal> minor_refusals_;  // reported only if the command fails
  std::string recent_input_;             // on a terminal
  bool is_redaction_recorded_ = false;
  bool has_checked_external_ = false;
  bool is_abstraction_sent_ = false;
  bool is_stderr_withheld_ = false;
};

}  // namespace

std::unique_ptr<Session> make_exec_session(SessionPlan plan, const RelayDependencies& deps) {
  return std::make_unique<ExecSession>(std::move(plan), deps);
}

}  // namespace papc
