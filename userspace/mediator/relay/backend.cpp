#include "mediator/relay/backend.h"

#include <algorithm>
#include <csignal>

namespace papc {
namespace {

using namespace std::chrono_literals;

// A server does not acknowledge the client's roots. These bound the wait for its roots/list request, and then for it to
// apply the response.
constexpr auto roots_request_timeout = 500ms;
constexpr auto roots_apply_delay = 150ms;

}  // namespace

Backend::Backend(const RelayDependencies& deps, Session& session, ipc::LaunchResult& launched,
                 const std::function<void(Backend&, std::string_view)>& on_stderr)
    : tracker(deps, session.get_error_boundary(), session.identity(), launched.compartment,
              session.make_step_callback()),
      input(session.make_sink(std::move(launched.server_streams[STDIN_FILENO]))),
      output(deps, session.get_error_boundary(), std::move(launched.server_streams[STDOUT_FILENO]),
             session.get_stream_owner(), session.make_step_callback(), [this] { output.widen(); }),
      malformed_responses(session.get_error_boundary(), session.make_step_callback()),
      tasks(tracker, deps.clock, session.get_error_boundary(), session.make_step_callback()),
      known_values(deps.inspector),
      tool_list_query(*this, session.get_error_boundary(), deps.inspector, session.make_step_callback()),
      last_use_time(deps.clock.get_monotonic_time()),
      deps_(deps),
      stderr_(deps.loop, std::move(launched.server_streams[STDERR_FILENO]),
              session.get_error_boundary().wrap([this, &session, on_stderr] {
                std::array<char, 16384> chunk;
                if (const size_t size = stderr_.read(chunk)) on_stderr(*this, {chunk.data(), size});
                session.step();
              }),
              session.get_stream_owner()),
      roots_timer_(session.get_error_boundary().make_timer([this, &session] {
        phase_ = Phase::ready;
        session.step();
      })) {}

bool Backend::send_own_request(std::string_view method, const std::string& text, Label label) {
  Record record = tracker.record(RecordKind::call);
  record.operation = method;
  record.label = deps_.policy.join(label, ",");
  if (deps_.audit.append(std::move(record)) == 0) return false;
  input.write(text + "\n");
  return true;
}

void Backend::start_handshake(const std::string& initialize, bool has_roots) {
  phase_ = Phase::handshaking;
  has_roots_ = has_roots;
  if (!send_own_request("initialize", initialize, tracker.label())) tracker.signal(SIGKILL);
}

bool Backend::consume_handshake_response(const mcp::Message& message) {
  if (phase_ == Phase::awaiting_roots && message.method == "roots/list") roots_timer_->disarm();
  if (phase_ != Phase::handshaking || message.type != mcp::Message::Type::response) return false;
  input.write(R"({"jsonrpc":"2.0","method":"notifications/initialized"})"
              "\n");
  phase_ = has_roots_ ? Phase::awaiting_roots : Phase::ready;
  if (has_roots_) roots_timer_->arm_after(roots_request_timeout);
  return true;
}

void Backend::handle_roots_response() {
  if (phase_ == Phase::awaiting_roots) roots_timer_->arm_after(roots_apply_delay);
}

void Backend::update_call_counts(const Call& call, int change) {
  last_use_time = deps_.clock.get_monotonic_time();
  const size_t call_bytes = sizeof call + call.request.size() + call.report.size() + 3 * call.wire_id.size();
  call_bytes_ = change > 0 ? call_bytes_ + call_bytes : call_bytes_ - call_bytes;
  subscription_count_ += call.is_subscription() ? change : 0;
  tool_call_count_ += call.pending.is_tool_call ? change : 0;
  writing_call_count_ += call.pending.is_tool_call && !call.only_reads ? change : 0;
}

void Backend::add_call(Call call) {
  update_call_counts(call, 1);
  if (!call.is_subscription()) {
    // While a task runs, flows belong to its call and not to the polls.
    const Task* task = tasks.find(call.task_id);
    if (task == nullptr || !task->is_running) tracker.begin_call(call.record);
    malformed_responses.add_call(call.record, call.wire_id);
  }
  std::string key = mcp::id_key(call.wire_id);
  calls_.emplace(std::move(key), std::move(call));
}

const Call* Backend::find_call(std::string_view wire_id, int64_t record) const {
  const auto [first, last] = calls_.equal_range(mcp::id_key(wire_id));
  const auto exact = std::find_if(first, last, [&](const auto& entry) {
    return entry.second.wire_id == wire_id && (record == 0 || entry.second.record == record);
  });
  return first == last ? nullptr : &(exact != last ? exact : first)->second;
}

const Call* Backend::find_for_client(std::string_view id) const {
  if (const Call* call = find_call(id); call != nullptr && call->wire_id == call->pending.id) return call;
  const auto renamed =
      std::ranges::find(calls_, id, [](const auto& entry) -> std::string_view { return entry.second.pending.id; });
  return renamed == calls_.end() ? nullptr : &renamed->second;
}

Call Backend::remove_call(const Call& call, bool continues_as_task) {
  update_call_counts(call, -1);
  if (!continues_as_task) tracker.end_call(call.record);
  malformed_responses.remove_call(call.record);
  auto entry = calls_.lower_bound(mcp::id_key(call.wire_id));
  while (&entry->second != &call) ++entry;
  return std::move(calls_.extract(entry).mapped());
}

}  // namespace papc
