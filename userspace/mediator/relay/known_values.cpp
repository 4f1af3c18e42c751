#include "mediator/relay/known_values.h"

namespace papc {
namespace {

constexpr size_t max_known_bytes = 16 << 20;
constexpr size_t known_entry_overhead = 128;

}  // namespace

bool is_list_method(std::string_view method) {
  return method == "tools/list" || method == "prompts/list" || method == "resources/list" ||
         method == "resources/templates/list" || method == "tasks/list";
}

void KnownValues::add_strings(const std::string& kind, std::string_view json, std::string_view pointer) {
  for (std::string& value : inspector_.strings_at(json, pointer)) {
    const size_t size = value.size() + known_entry_overhead;
    if (size > max_known_bytes) continue;
    // Eviction is safe: a request with an unknown value carries the conversation's label.
    if (byte_count_ + size > max_known_bytes) {
      values_.clear();
      byte_count_ = 0;
    }
    if (values_.emplace(kind, std::move(value)).second) byte_count_ += size;
  }
}

void KnownValues::add_from_request(const mcp::Message& request) {
  if (request.method == "resources/subscribe" || request.method == "resources/read")
    add_strings("uri", request.params, "/uri");
  if (request.method == "subscriptions/listen")
    add_strings("uri", request.params, "/notifications/resourceSubscriptions/*");
}

void KnownValues::add_from_response(const std::string& method, const mcp::Message& response) {
  if (method == "resources/list") add_strings("uri", response.result, "/resources/*/uri");
  if (is_list_method(method)) add_strings(method, response.result, "/nextCursor");
}

bool KnownValues::contains_cursor(const std::string& method, const std::string& cursor) const {
  return values_.contains({method, cursor});
}

bool KnownValues::contains_uri(const std::string& uri) const { return values_.contains({"uri", uri}); }

}  // namespace papc
