// Small policies on one line, and what loading them reports.
#pragma once

#include <string>

#include "base/error.h"
#include "policy/policy.h"

namespace papc {

inline constexpr const char* sample_file = "/etc/papc/p.json";

// A policy with the owners "finance" and "hr", the principal "analyst", and these further keys.
inline std::string with_keys(const std::string& keys) {
  return R"({"version":1,"owners":{"hr":{},"finance":{}},"principals":{"analyst":{"users":[0]}},)" + keys + "}";
}
inline std::string with_places(const std::string& places) { return with_keys(R"("places":[)" + places + "]"); }
inline std::string with_peers(const std::string& peers) { return with_keys(R"("places":[],"peers":[)" + peers + "]"); }
inline std::string with_items(const std::string& items) { return with_keys(R"("places":[],"items":[)" + items + "]"); }
inline std::string with_owners(const std::string& owners) {
  return R"({"version":1,"principals":{},"places":[],"owners":{)" + owners + "}}";
}
inline std::string with_principals(const std::string& principals) {
  return R"({"version":1,"owners":{},"places":[],"principals":{)" + principals + "}}";
}
inline std::string with_section(const std::string& key, const std::string& value) {
  return with_keys(R"("places":[],")" + key + "\":" + value);
}
inline std::string with_server(const std::string& server) { return with_section("servers", R"({"a":)" + server + "}"); }
inline std::string with_tool(const std::string& tool) {
  return with_server(R"({"profile":{"tools":{"t":)" + tool + "}}}");
}

// "" if the policy loads.
inline std::string faults_of(const std::string& text) {
  try {
    parse_policy(text, sample_file);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace papc
