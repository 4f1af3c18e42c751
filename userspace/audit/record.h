// One entry of the audit. Labels are owner names, sorted and joined by commas, so that they outlive the policy.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace papc {

enum class RecordKind : uint8_t {
  launch,    // a compartment started, or was refused
  exit,      // it ended
  call,      // a message toward a server: a request, notification or answer
  result,    // a message toward the agent
  flow,      // a file or socket operation that the kernel saw
  raise,     // a conversation's or a compartment's label rose
  end,       // a person ended a conversation
  gap,       // `count` flows were lost, or other records if `operation` is records
  release,   // data went lower than its label: `operation` is abstract, rewrite or approved
  lease,     // `operation` is narrow, restore or grant
  review,    // a person acted on a quarantined payload: `operation` is show, approve or drop
  reload,    // `operation` is policy for the reload itself, and end or renew for what it did to a server
  recovery,  // by `papc state recover`: `operation` is damage, repair or accept-loss
};

inline constexpr std::array<std::string_view, 13> kind_names{"launch", "exit",   "call",    "result",  "flow",
                                                             "raise",  "end",    "gap",     "release", "lease",
                                                             "review", "reload", "recovery"};

inline std::string_view name_of(RecordKind kind) { return kind_names.at(static_cast<size_t>(kind)); }

struct Record {
  int64_t id = 0;    // given by the store: positive, increasing, never used again
  int64_t time = 0;  // given by the store: nanoseconds since 1970
  RecordKind kind = RecordKind::flow;
  bool refused = false;
  uint32_t uid = 0;
  uint64_t compartment = 0;
  uint32_t pid = 0;
  uint64_t count = 1;
  std::string conversation;
  std::string principal;
  std::string server;
  std::string label;           // of the compartment when it acted
  std::string object_label;    // of the place or peer. A reader of the "chosen" fields must be cleared for both
  std::string reason;          // why it was refused, in papc's own words
  std::string operation;       // chosen: an MCP method, or a flow's verb
  std::string object;          // chosen: a tool, path or address. Any bytes
  std::string process;         // chosen: a command name. Any bytes
  std::vector<int64_t> calls;  // ids of the calls that this belongs to; none for background activity

  // Of a mediated message.
  std::string action;  // allow, safe-view, quarantine or block
  std::string channel;
  std::string zone;
  std::string recipient;  // chosen: a principal, or an external name
  std::string target;     // chosen: the path or URL that a call names
  std::string items;      // ids of the items found in it, joined by commas
  std::string exposed;    // those of them that went on raw to an unauthorised reader, channel or zone
  std::string hash;       // keyed, of its text
  double risk = 0;
  double cost = 0;         // the sum of the exposed items' sensitivities, times its reach
  uint32_t privilege = 0;  // of its destination
  int64_t quarantine = 0;  // where its raw text is kept
  std::vector<int64_t> parents;

  // Of a daemon that only observes.
  bool observing = false;
  std::string would;  // what enforcement would have done instead, for `reason`: refuse, or one of the other actions

  // Empty in records of audit format 1.
  std::string source;        // chosen: the existing name of a rename or link, whose new name is `object`
  std::string source_label;  // of the place of `source`. A reader of the "chosen" fields must be cleared for it too
  std::string item_owners;   // the owners of `items`

  // The policy was against it, whether or not that stopped it.
  bool is_objected_to() const { return refused || !would.empty(); }

  bool operator==(const Record&) const = default;
};

}  // namespace papc
