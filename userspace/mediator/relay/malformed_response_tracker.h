// Matches a server's malformed responses to their calls, so that each of those calls fails instead of hanging.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "mediator/session/error_boundary.h"

namespace papc {

// A call is identified by its audit record id. Those ids increase.
class MalformedResponseTracker {
 public:
  struct FailedCall {
    int64_t call;
    std::string wire_id;
    std::string fault;
  };

  // `on_change` runs when a timeout gives find_failed_call() a new result.
  MalformedResponseTracker(ErrorBoundary& boundary, Event::Callback on_change);

  void add_call(int64_t call, const std::string& wire_id) { open_calls_.emplace(call, wire_id); }
  void remove_call(int64_t call);
  // Call before remove_call() for a call that the client cancelled.
  void handle_cancellation(int64_t call);

  // For a line that has the call's id. With `may_be_log_line`, the call fails only if no valid response follows in
  // time.
  void add_matched_response(const FailedCall& failed_call, bool may_be_log_line);
  // For a response with no id. It is matched to the call in flight that remains when the others have completed.
  void add_unmatched_response(const std::string& fault);

  // A call that will get no valid response, or null. It is returned until remove_call().
  const FailedCall* find_failed_call() const {
    return failed_calls_.empty() ? nullptr : &failed_calls_.begin()->second;
  }

 private:
  struct UnmatchedResponse {
    int64_t latest_call;  // of the calls that were open
    size_t open_count;    // how many of those still are
    std::string fault;
  };

  void remove_open_call(int64_t call);
  void mark_failed(const FailedCall& failed_call);
  void match_by_elimination();

  std::map<int64_t, std::string> open_calls_;  // to their wire ids
  std::map<int64_t, FailedCall> suspected_calls_;
  std::map<int64_t, FailedCall> failed_calls_;
  std::vector<UnmatchedResponse> unmatched_responses_;  // in arrival order
  std::unique_ptr<Clock::Timer> suspect_timer_;
};

}  // namespace papc
