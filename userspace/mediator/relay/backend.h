// One compartment that serves an MCP session: its streams, and its calls in flight.
#pragma once

#include <map>

#include "mediator/relay/dependencies.h"
#include "mediator/relay/known_values.h"
#include "mediator/relay/line_source.h"
#include "mediator/relay/malformed_response_tracker.h"
#include "mediator/relay/tasks.h"
#include "mediator/relay/tool_list_query.h"
#include "mediator/session/session.h"

namespace papc {

class Backend {
 public:
  // `on_stderr` receives each chunk of the compartment's stderr.
  Backend(const RelayDependencies& deps, Session& session, ipc::LaunchResult& launched,
          const std::function<void(Backend&, std::string_view)>& on_stderr);

  CompartmentTracker tracker;
  GatedSink input;
  LineSource output;
  MalformedResponseTracker malformed_responses;
  Tasks tasks;
  KnownValues known_values;
  ToolListQuery tool_list_query;
  std::optional<Label> launch_label;  // set only for a replica
  bool is_spare = false;              // it was started before any message needed it
  bool has_served = false;
  bool is_retiring = false;
  bool is_stderr_withheld = false;
  bool is_redaction_recorded = false;  // for the line at the front of `output`
  Clock::TimePoint last_use_time;

  // Records and sends a request that papc replays or composes. Returns false, and sends nothing, if the audit is full.
  bool send_own_request(std::string_view method, const std::string& text, Label label);
  // Replays the client's `initialize` request to a replica.
  void start_handshake(const std::string& initialize, bool has_roots);
  // Returns true if `message` is the response to that request, and so must not be forwarded.
  bool consume_handshake_response(const mcp::Message& message);
  void handle_roots_response();
  bool is_ready() const { return phase_ == Phase::ready; }
  size_t get_buffered_bytes() const { return input.owned_bytes() + output.get_buffered_bytes() + call_bytes_; }
  bool has_ended() const { return tracker.status() && output.ended() && stderr_.ended(); }

  void add_call(Call call);
  // A nonzero `record` selects among calls that have the same id.
  const Call* find_call(std::string_view wire_id, int64_t record = 0) const;
  // Finds a call by the client's request id.
  const Call* find_for_client(std::string_view id) const;
  // With `continues_as_task`, the call stays in flight in `tracker`, for Tasks::start().
  Call remove_call(const Call& call, bool continues_as_task = false);
  const std::multimap<std::string, Call>& calls() const { return calls_; }
  bool has_subscription() const { return subscription_count_ > 0; }
  bool has_tool_call(bool includes_reads) const {
    return (includes_reads ? tool_call_count_ : writing_call_count_) > 0 || tasks.has_recent_tool_call(includes_reads);
  }

 private:
  enum class Phase { handshaking, awaiting_roots, ready };

  void update_call_counts(const Call& call, int change);

  const RelayDependencies& deps_;
  Source stderr_;
  std::unique_ptr<Clock::Timer> roots_timer_;
  Phase phase_ = Phase::ready;
  bool has_roots_ = false;
  std::multimap<std::string, Call> calls_;  // by wire id
  size_t call_bytes_ = 0;
  int subscription_count_ = 0;
  int tool_call_count_ = 0;
  int writing_call_count_ = 0;
};

}  // namespace papc
