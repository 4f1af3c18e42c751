// Streams the response to an audit query from the store's reading thread to the caller.
#include "mediator/control/audit_response.h"
#include "mediator/control/handlers.h"

namespace papc {
namespace {

constexpr std::chrono::milliseconds follow_interval(200);

// Requests each part once the caller has read the previous one. Its connection owns it.
class AuditResponseStream {
 public:
  AuditResponseStream(Loop& loop, Connection& connection, AuditStore& store, std::shared_ptr<AuditResponse> response)
      : loop_(loop),
        connection_(connection),
        store_(store),
        response_(std::move(response)),
        follow_timer_(loop, [this] { store_.read_saved(make_query()); }) {}

  AuditStore::Query make_query() {
    const auto on_part = connection_.guard([this](const AnswerPart& part) { send_part(part); });
    return [&loop = loop_, response = response_, on_part](AuditReader& reader) {
      AnswerPart part;
      try {
        part = response->next_part(reader);
      } catch (const std::exception& error) {
        part.error = error.what();
      }
      loop.defer([on_part, result = std::move(part)] { on_part(result); });
    };
  }

 private:
  void send_part(const AnswerPart& part) {
    if (!part.lines.empty()) connection_.send_lines(part.lines);
    if (!part.error.empty()) return connection_.finish(failure_status, part.error);
    if (part.next == AnswerPart::Next::none || connection_.is_output_closed()) return connection_.finish(part.status);
    connection_.wait_until_drained([this, is_at_end = part.next == AnswerPart::Next::later] {
      is_at_end ? follow_timer_.arm_after(follow_interval) : store_.read_saved(make_query());
    });
  }

  Loop& loop_;
  Connection& connection_;
  AuditStore& store_;
  std::shared_ptr<AuditResponse> response_;
  Event follow_timer_;
};

}  // namespace

void handle_audit_query(const ControlRequest& request, Loop& loop, const Policy& policy, AuditStore& audit_store,
                        TrackerRegistry& trackers) {
  Viewer viewer;
  if (request.uid != 0) {
    viewer = {request.uid, policy.names(get_caller_clearance(policy, request.caller))};
    request.connection.mark_clearance_dependent();
  }
  const auto stream = std::make_shared<AuditResponseStream>(loop, request.connection, audit_store,
                                                            make_audit_answer(request.body, viewer, audit_store));
  request.connection.set_handler_state(stream);
  trackers.collect_all_flows();
  audit_store.read(stream->make_query());
}

}  // namespace papc
