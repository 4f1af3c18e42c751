#include "mcp/compose.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "mcp/json_text.h"

namespace papc::mcp {
namespace {

std::string text_block(std::string_view text) { return R"({"type":"text","text":)" + quote(text) + "}"; }

std::string make_tool_result_members(std::string_view text, bool failed) {
  return fmt::format(R"("content":[{}]{})", text_block(text), failed ? R"(,"isError":true)" : "");
}

std::string format_current_time() {
  const time_t now = time(nullptr);
  tm fields{};
  std::array<char, 32> text{};
  return {text.data(), strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &fields))};
}

// The empty span just before a value's closing bracket or quote.
std::string_view end_of(std::string_view value) { return value.substr(value.size() - 1, 0); }

}  // namespace

std::string error_response(std::string_view id, ErrorCode code, std::string_view text, std::string_view data) {
  return fmt::format(R"({{"jsonrpc":"2.0",{}"error":{{"code":{},"message":{}{}}}}})",
                     id.empty() || id == "null" ? "" : fmt::format(R"("id":{},)", id), static_cast<int>(code),
                     quote(text), data.empty() ? "" : fmt::format(R"(,"data":{})", data));
}

Pending::Pending(const Message& request)
    : id(request.id),
      is_tool_call(request.method == "tools/call"),
      stateless(!request.version.empty()),
      wants_task(request.wants_task && !stateless) {}

std::string Pending::refusal(std::string_view text) const {
  return is_tool_call && !wants_task ? tool_result(text, true) : error_response(id, ErrorCode::internal, text);
}

std::string Pending::tool_result(std::string_view text, bool failed) const {
  return result(make_tool_result_members(text, failed));
}

std::string Pending::task_result(std::string_view task_id, std::string_view text, bool failed) const {
  return result(fmt::format(R"({},"_meta":{{"io.modelcontextprotocol/related-task":{{"taskId":{}}}}})",
                            make_tool_result_members(text, failed), task_id));
}

std::string Pending::task_state(std::string_view task_id, bool is_running, std::string_view text, bool failed) const {
  std::string members =
      fmt::format(R"("taskId":{0},"status":"{1}","createdAt":"{2}","lastUpdatedAt":"{2}","{3}":null)", task_id,
                  is_running ? "working" : "completed", format_current_time(), stateless ? "ttlMs" : "ttl");
  if (stateless && !is_running)
    members += fmt::format(R"(,"result":{{"resultType":"complete",{}}})", make_tool_result_members(text, failed));
  return result(members);
}

std::string Pending::result(std::string_view members) const {
  const char* type = !stateless ? "" : members.empty() ? R"("resultType":"complete")" : R"("resultType":"complete",)";
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"result":{{{}{}}}}})", id, type, members);
}

std::string tool_call(std::string_view id, std::string_view tool, std::string_view arguments, std::string_view meta) {
  return make_request(id, "tools/call", fmt::format(R"("name":{},"arguments":{})", quote(tool), arguments), meta);
}

std::string make_request(std::string_view id, std::string_view method, std::string_view params, std::string_view meta) {
  return fmt::format(R"({{"jsonrpc":"2.0",{}"method":{},"params":{{{}{}{}}}}})",
                     id.empty() ? "" : fmt::format(R"("id":{},)", id), quote(method), params,
                     params.empty() || meta.empty() ? "" : ",",
                     meta.empty() ? "" : fmt::format(R"("_meta":{{{}}})", meta));
}

std::string meta_of(const Message& request, bool trusted) {
  std::string meta;
  const auto add = [&](std::string_view key, std::string_view value) {
    meta += fmt::format(R"({}"{}":{})", meta.empty() ? "" : ",", key, value);
  };
  if (!request.version.empty()) {
    add("io.modelcontextprotocol/protocolVersion", trusted ? request.version : R"("2026-07-28")");
    add("io.modelcontextprotocol/clientCapabilities",
        trusted && !request.capabilities.empty() ? request.capabilities : "{}");
  }
  if (trusted && !request.progress_token.empty()) add("progressToken", request.progress_token);
  return meta;
}

std::string get_required_meta(Message request, bool trusted) {
  request.progress_token = {};
  return meta_of(request, trusted);
}

std::string cancellation(std::string_view id) {
  return fmt::format(R"({{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{}}}}})", id);
}

std::string resource_update(std::string_view uri, std::string_view subscription) {
  return fmt::format(R"({{"jsonrpc":"2.0","method":"notifications/resources/updated","params":{{"uri":{}{}}}}})", uri,
                     subscription.empty()
                         ? ""
                         : fmt::format(R"(,"_meta":{{"io.modelcontextprotocol/subscriptionId":{}}})", subscription));
}

std::string apply(std::string_view line, std::vector<Edit> edits) {
  std::ranges::stable_sort(edits, {}, [](const Edit& edit) { return edit.span.data(); });
  std::string edited;
  size_t most = line.size() + 1;  // with a line's end
  for (const Edit& edit : edits) most += edit.text.size();
  edited.reserve(most);
  const char* copied = line.data();
  for (const Edit& edit : edits) {
    edited.append(copied, edit.span.data() - copied).append(edit.text);
    copied = edit.span.data() + edit.span.size();
  }
  edited.append(copied, line.data() + line.size());
  return edited;
}

std::optional<Edit> annotate(const Message& response, std::string_view note) {
  if (!response.content.empty()) {
    const bool is_empty = response.content.find_first_not_of("[] \t") == std::string_view::npos;
    return Edit{end_of(response.content), (is_empty ? "" : ",") + text_block(note)};
  }
  const bool is_failed_task = response.failed && has_terminal_status(response) && response.error_text.empty();
  const std::string quoted = quote(note);
  if (is_failed_task && response.status_message.empty())
    return Edit{response.task_status.substr(response.task_status.size()), R"(,"statusMessage":)" + quoted};
  const std::string_view annotated = is_failed_task ? response.status_message : response.error_text;
  if (!annotated.starts_with('"')) return {};
  return Edit{end_of(annotated), "\\n" + quoted.substr(1, quoted.size() - 2)};
}

std::optional<Edit> make_private(const Message& response) {
  constexpr std::string_view scope = R"("private")";
  if (response.cache_scope.empty() || response.cache_scope == scope) return {};
  return Edit{response.cache_scope, std::string(scope)};
}

}  // namespace papc::mcp
