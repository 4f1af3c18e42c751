// The cursors and resource URIs that one compartment has issued or received. Sending one back carries no new data.
#pragma once

#include <set>
#include <string>

#include "mcp/message.h"

namespace papc {

class KnownValues {
 public:
  explicit KnownValues(mcp::Inspector& inspector) : inspector_(inspector) {}

  // For a request that is forwarded to the compartment.
  void add_from_request(const mcp::Message& request);
  // For its response to a request of `method`.
  void add_from_response(const std::string& method, const mcp::Message& response);
  bool contains_cursor(const std::string& method, const std::string& cursor) const;
  bool contains_uri(const std::string& uri) const;

 private:
  void add_strings(const std::string& kind, std::string_view json, std::string_view pointer);

  mcp::Inspector& inspector_;
  std::set<std::pair<std::string, std::string>> values_;  // by kind: "uri", or the method of a cursor
  size_t byte_count_ = 0;
};

bool is_list_method(std::string_view method);

}  // namespace papc
