// A request that has been forwarded to a server.
#pragma once

#include <string>
#include <vector>

#include "mcp/compose.h"
#include "policy/policy.h"

namespace papc {

struct Call {
  mcp::Pending pending;  // with the client's request id
  std::string wire_id;   // the request id that the server received
  std::string method;
  std::string tool;
  int64_t record = 0;
  bool only_reads = false;
  std::string request;                   // truncated, unless it may be replayed to a replica
  std::vector<std::string> targets;      // the paths that it names
  std::string report;                    // the notice for the agent, if a safe view replaced the request
  Label label;                           // of what was sent
  std::string task_id;                   // of a request about a task, as JSON
  mutable bool is_acknowledged = false;  // for a subscription

  // No flow is attributed to a subscription, and no message waits for one.
  bool is_subscription() const { return method == "subscriptions/listen"; }
};

}  // namespace papc
