#include "mediator/relay/tool_list_query.h"

#include "mcp/compose.h"
#include "mcp/json_text.h"
#include "mediator/relay/backend.h"

namespace papc {
namespace {

// For all pages. It includes the start of a server that has no handshake.
constexpr std::chrono::seconds tool_list_timeout(30);
constexpr int max_tool_list_page_count = 1000;

}  // namespace

ToolListQuery::ToolListQuery(Backend& backend, ErrorBoundary& boundary, mcp::Inspector& inspector,
                             Event::Callback on_done)
    : backend_(backend), inspector_(inspector), done_timer_(boundary.make_timer([this, callback = std::move(on_done)] {
        is_done_ = true;
        callback();
      })) {}

const mcp::Catalogue* ToolListQuery::get_catalogue(const std::string& meta) {
  if (page_count_ == 0) {
    meta_ = meta;
    done_timer_->arm_after(tool_list_timeout);
    request_page("");
  }
  return is_done_ ? &catalogue_ : nullptr;
}

void ToolListQuery::request_page(const std::string& params) {
  ++page_count_;
  pending_id_ = request_ids_.generate_id();
  const std::string request = mcp::make_request(pending_id_, "tools/list", params, meta_);
  if (!backend_.send_own_request("tools/list", request, backend_.tracker.label())) done_timer_->arm_after({});
}

bool ToolListQuery::consume_response(const mcp::Message& message) {
  if (pending_id_.empty() || message.type != mcp::Message::Type::response ||
      mcp::id_key(message.id) != mcp::id_key(pending_id_)) {
    return false;
  }
  pending_id_.clear();
  catalogue_.learn(message.result, true);
  const auto cursors = inspector_.strings_at(message.result, "/nextCursor");
  if (cursors.empty() || page_count_ == max_tool_list_page_count) {
    done_timer_->arm_after({});
  } else {
    request_page(R"("cursor":)" + mcp::quote(cursors.front()));
  }
  return true;
}

}  // namespace papc
