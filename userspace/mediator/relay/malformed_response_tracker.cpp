#include "mediator/relay/malformed_response_tracker.h"

#include <algorithm>

namespace papc {
namespace {

constexpr std::chrono::seconds response_after_log_timeout(1);
// With this many unmatched responses, all calls in flight fail.
constexpr size_t max_unmatched_response_count = 256;

}  // namespace

MalformedResponseTracker::MalformedResponseTracker(ErrorBoundary& boundary, Event::Callback on_change)
    : suspect_timer_(boundary.make_timer([this, then = std::move(on_change)] {
        for (const auto& [call, failed_call] : std::exchange(suspected_calls_, {}))
          add_matched_response(failed_call, false);
        then();
      })) {}

void MalformedResponseTracker::remove_open_call(int64_t call) {
  suspected_calls_.erase(call);
  if (suspected_calls_.empty()) suspect_timer_->disarm();
  if (open_calls_.erase(call) == 0) return;
  for (UnmatchedResponse& unmatched : unmatched_responses_)
    unmatched.open_count -= call <= unmatched.latest_call ? 1 : 0;
}

void MalformedResponseTracker::mark_failed(const FailedCall& failed_call) {
  failed_calls_.emplace(failed_call.call, failed_call);
  remove_open_call(failed_call.call);
}

void MalformedResponseTracker::remove_call(int64_t call) {
  failed_calls_.erase(call);
  remove_open_call(call);
  match_by_elimination();
}

// A cancelled call is the likeliest to have had the malformed response, so no other call should fail in its place.
void MalformedResponseTracker::handle_cancellation(int64_t call) {
  const auto unmatched = std::ranges::lower_bound(unmatched_responses_, call, {}, &UnmatchedResponse::latest_call);
  if (unmatched != unmatched_responses_.end() && open_calls_.contains(call)) unmatched_responses_.erase(unmatched);
}

void MalformedResponseTracker::add_matched_response(const FailedCall& failed_call, bool may_be_log_line) {
  if (!may_be_log_line) {
    mark_failed(failed_call);
    match_by_elimination();
    return;
  }
  suspected_calls_.emplace(failed_call.call, failed_call);
  suspect_timer_->arm_after(response_after_log_timeout);
}

void MalformedResponseTracker::add_unmatched_response(const std::string& fault) {
  if (open_calls_.empty()) return;
  unmatched_responses_.push_back({open_calls_.rbegin()->first, open_calls_.size(), fault});
  match_by_elimination();
}

// The candidates of each unmatched response include those of all earlier ones. So once the first n responses have only
// n candidates left, those calls fail.
void MalformedResponseTracker::match_by_elimination() {
  for (size_t count = unmatched_responses_.size(); count > 0; --count) {
    const UnmatchedResponse& last = unmatched_responses_[count - 1];
    if (last.open_count > count && count < max_unmatched_response_count) continue;
    while (!open_calls_.empty() && open_calls_.begin()->first <= last.latest_call)
      mark_failed({open_calls_.begin()->first, open_calls_.begin()->second, last.fault});
    unmatched_responses_.erase(unmatched_responses_.begin(),
                               unmatched_responses_.begin() + static_cast<ptrdiff_t>(count));
    return;
  }
}

}  // namespace papc
