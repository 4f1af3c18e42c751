#include "mediator/relay/rebuild.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "mcp/compose.h"

namespace papc {
namespace {

constexpr size_t max_rebuilt_bytes = 1 << 20;
// The choice among known values is the client's, and a long list of them could encode a secret.
constexpr size_t max_rebuilt_subscription_count = 8;
constexpr auto log_levels =
    std::to_array<std::string_view>({"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"});
// "" stands for a response.
constexpr auto rebuilt_methods = std::to_array<std::string_view>(
    {"", "ping", "server/discover", "notifications/initialized", "notifications/roots/list_changed", "logging/setLevel",
     "resources/subscribe", "resources/unsubscribe", "subscriptions/listen", "tasks/get", "tasks/result",
     "tasks/cancel"});

// Sorts the lists of `filter` and removes their duplicates. False if it has a member or value that is not known.
bool normalize_filter(nlohmann::json& filter, Backend& receiver) {
  if (!filter.is_object()) return false;
  size_t subscription_count = 0;
  for (auto&& [key, value] : filter.items()) {
    if (key == "toolsListChanged" || key == "promptsListChanged" || key == "resourcesListChanged") {
      if (!value.is_boolean()) return false;
      continue;
    }
    if ((key != "resourceSubscriptions" && key != "taskIds") || !value.is_array()) return false;
    std::set<std::string> names;
    for (const nlohmann::json& element : value) {
      if (!element.is_string()) return false;
      const auto name = element.get<std::string>();
      if (key == "taskIds" ? receiver.tasks.find(element.dump()) == nullptr : !receiver.known_values.contains_uri(name))
        return false;
      names.insert(name);
    }
    subscription_count += names.size();
    value = names;
  }
  return subscription_count <= max_rebuilt_subscription_count;
}

bool normalize_parameter(const std::string& method, const std::string& key, nlohmann::json& value, Backend& receiver) {
  if (key == "notifications") return method == "subscriptions/listen" && normalize_filter(value, receiver);
  if (key == "cursor" && value.is_null()) return is_list_method(method);
  if (!value.is_string()) return false;
  const auto text = value.get<std::string>();
  if (key == "cursor") return receiver.known_values.contains_cursor(method, text);
  if (key == "level") return method == "logging/setLevel" && std::ranges::contains(log_levels, text);
  if (key == "uri") return method.ends_with("subscribe") && receiver.known_values.contains_uri(text);
  return key == "taskId" && method.starts_with("tasks/") && receiver.tasks.find(value.dump()) != nullptr;
}

}  // namespace

std::optional<std::string> rebuild_message(const mcp::Message& message, Backend& receiver) {
  const bool is_response = message.type == mcp::Message::Type::response;
  if ((!is_list_method(message.method) && !std::ranges::contains(rebuilt_methods, message.method)) ||
      message.text.size() > max_rebuilt_bytes || (is_response && (message.result.empty() || message.id.empty()))) {
    return {};
  }
  const std::string_view body = is_response ? message.result : message.params;
  auto members =
      body.empty() || body == "null" ? nlohmann::json::object() : nlohmann::json::parse(body, nullptr, false);
  if (!members.is_object()) return {};
  members.erase("_meta");
  // The first-generation TypeScript SDK repeats the call's "task" in each poll, where it has no meaning.
  if (message.method.starts_with("tasks/")) members.erase("task");
  for (auto&& [key, value] : members.items()) {
    if (!normalize_parameter(message.method, key, value, receiver)) return {};
  }
  if (is_response) return fmt::format(R"({{"jsonrpc":"2.0","id":{},"result":{{}}}})", message.id);
  // Reserializing normalizes key order, white space and escapes.
  const std::string params = members.dump();
  return mcp::make_request(message.id, message.method, std::string_view(params).substr(1, params.size() - 2),
                           mcp::get_required_meta(message, true));
}

}  // namespace papc
