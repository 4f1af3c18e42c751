// `papc run`: connects the two directions of an MCP session, and handles its shutdown.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <ranges>

#include "mediator/relay/output_filter.h"
#include "mediator/relay/server_to_client_relay.h"
#include "mediator/relay/session_factory.h"

namespace papc {
namespace {

using namespace std::chrono_literals;

// The delay from the client's exit to SIGTERM, and from SIGTERM to SIGKILL.
constexpr int exit_timeout_seconds = 2;
constexpr int stall_warning_seconds = 5;

const Server& find_server(const Policy& policy, const std::string& name) {
  static const Server unlisted;
  const auto found = policy.servers.find(name);
  return found == policy.servers.end() ? unlisted : found->second;
}

class McpSession final : public Session {
 public:
  McpSession(SessionPlan plan, const RelayDependencies& deps)
      : Session(plan, deps),
        pool_(deps, *this, plan, find_server(deps.policy, identity().server),
              [this](Backend& backend, std::string_view text) { relay_stderr(backend, text); }),
        relay_{deps, *this, find_server(deps.policy, identity().server), pool_},
        to_server_(relay_, std::move(plan.launched.client_streams[STDIN_FILENO]), to_caller_),
        to_client_(relay_, to_server_, to_caller_, caller_errors_),
        watchdog_timer_(boundary_.make_timer([this] { handle_watchdog_tick(); })) {}

 private:
  void handle_signal(int number) override {
    for (Backend& backend : pool_.backends()) backend.tracker.signal(number);
  }

  void relay_stderr(Backend& backend, std::string_view text) {
    if (has_finished()) return;
    const CompartmentId id = backend.tracker.id();
    if (!backend.tracker.label().empty()) {
      stderr_filters_.erase(id);
      return to_client_.write_to_stderr(backend, text);
    }
    write_stderr(stderr_filters_.try_emplace(id, boundary_, false, make_step_callback()).first->second, text, false);
  }

  // All that a filter holds was read while its compartment was unlabelled.
  void write_stderr(OutputFilter& filter, std::string_view text, bool has_ended) {
    Label none;
    std::string redacted =
        filter.redact(std::string(text), has_ended, {deps_.decision_engine, {.abstract_only = true}, none});
    if (!redacted.empty() && caller_errors_.owned_bytes() < max_unread_bytes) caller_errors_.write(std::move(redacted));
  }

  void flush_stderr() {
    for (auto entry = stderr_filters_.begin(); entry != stderr_filters_.end();) {
      const Backend* backend = pool_.find(entry->first);
      const bool has_ended = backend == nullptr || backend->has_ended();
      write_stderr(entry->second, {}, has_ended);
      entry = has_ended ? stderr_filters_.erase(entry) : std::next(entry);
    }
  }

  size_t get_buffered_bytes() const override {
    size_t total_bytes = to_server_.get_buffered_bytes();
    for (const Backend& backend : pool_.backends()) total_bytes += backend.get_buffered_bytes();
    return total_bytes;
  }

  void advance() override {
    flush_stderr();
    for (Backend& backend : pool_.backends()) to_client_.advance(backend);
    // A line that has been lent to the client stays in its server's buffer until it is written.
    for (Backend& backend : pool_.backends()) {
      if (to_caller_.busy()) backend.output.listen(false);
    }
    if (!to_caller_.busy()) pool_.remove_unused_backends();
    to_server_.advance();
    if (!to_server_.is_done() && !pool_.primary().tracker.status()) pool_.prepare_spare();

    Backend& primary = pool_.primary();
    const bool others_are_idle = std::ranges::all_of(pool_.backends(), [&](const Backend& backend) {
      return &backend == &primary || backend.tracker.calls().empty();
    });
    if (to_server_.is_done() && others_are_idle) primary.input.close();
    if ((is_stalled() || to_server_.is_done() || primary.input.closed() || primary.output.ended() ||
         to_caller_.closed()) &&
        !watchdog_timer_->is_armed())
      watchdog_timer_->arm_after(1s);
    if (primary.has_ended() && !to_caller_.busy() && primary.tracker.drain_flows()) handle_primary_exit(primary);
  }

  bool is_stalled() {
    return to_caller_.is_reader_behind() || std::ranges::any_of(pool_.backends(), [](const Backend& backend) {
             return backend.input.is_reader_behind();
           });
  }

  // Runs each second while a stream is stalled or closed. Calls have no timeout.
  void handle_watchdog_tick() {
    uint64_t written = to_caller_.bytes_written();
    bool has_calls = false;
    for (const Backend& backend : pool_.backends()) {
      written += backend.input.bytes_written();
      has_calls |= !backend.tracker.calls().empty();
    }
    stalled_seconds_ =
        is_stalled() && std::exchange(last_written_bytes_, written) == written ? stalled_seconds_ + 1 : 0;
    if (stalled_seconds_ == stall_warning_seconds) {
      caller_errors_.write(fmt::format("papc: the {} has not read its input for {} s. Messages wait until it does.\n",
                                       to_caller_.is_reader_behind() ? "client" : "server", stall_warning_seconds));
    }
    // A server that closes its output is shutting down.
    const bool is_output_closed = pool_.primary().output.ended() && !to_caller_.busy();
    const bool abandoned = to_caller_.reader_has_gone() || is_output_closed ||
                           (to_server_.is_done() && !has_calls && !is_stalled() && !to_caller_.busy());
    if (abandoned && ++abandoned_seconds_ == exit_timeout_seconds) signal(SIGTERM);
    if (abandoned_seconds_ == 2 * exit_timeout_seconds) return finish(128 + SIGKILL);
    step();
  }

  void handle_primary_exit(Backend& backend) {
    CompartmentTracker& tracker = backend.tracker;
    const int status = *tracker.status();
    std::vector<Refusal> refusals = tracker.remove_refusals(0);
    for (const int64_t call : tracker.calls())
      refusals.append_range(tracker.remove_refusals(call) | std::views::as_rvalue);
    if (status != 0 && !refusals.empty()) to_client_.write_to_stderr(backend, explain(tracker, refusals) + "\n");
    // Clients log the status too.
    if (!caller_errors_.busy() || abandoned_seconds_ > 0)
      finish(tracker.label().empty() ? status : std::min(status, 1));
  }

  std::map<CompartmentId, OutputFilter> stderr_filters_;
  BackendPool pool_;
  Relay relay_;
  ClientToServerRelay to_server_;
  ServerToClientRelay to_client_;
  std::unique_ptr<Clock::Timer> watchdog_timer_;
  uint64_t last_written_bytes_ = 0;
  int stalled_seconds_ = 0;
  int abandoned_seconds_ = 0;
};

}  // namespace

std::unique_ptr<Session> make_mcp_session(SessionPlan plan, const RelayDependencies& deps) {
  return std::make_unique<McpSession>(std::move(plan), deps);
}

}  // namespace papc
