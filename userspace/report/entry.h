// An audit record as the daemon shows it to one caller: withheld where need be, and with its text already escaped.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace papc::report {

using Names = std::vector<std::string>;

struct Entry {
  int64_t id = 0;
  std::string time;  // RFC 3339, in UTC
  std::string kind;
  std::string verdict = "allowed";
  std::string reason;
  int64_t uid = 0;
  std::string conversation;
  std::string principal;
  std::string server;
  uint64_t compartment = 0;
  Names label;
  std::string operation;
  std::string object;
  Names object_label;
  std::string source;
  Names source_label;
  int64_t pid = 0;
  std::string process;
  uint64_t count = 1;
  std::vector<int64_t> calls;
  Names tools;
  std::string action;
  std::string channel;
  std::string zone;
  std::string recipient;
  std::string target;
  Names items;
  Names item_owners;
  Names exposed;
  std::string hash;
  double risk = 0;
  double cost = 0;
  int64_t privilege = 0;
  int64_t quarantine = 0;
  std::vector<int64_t> parents;
  bool observing = false;
  std::string would;
};

// Calls `visit(key, member)` for each field, so that no format keeps a list of its own.
template <typename AnyEntry, typename Visitor>
void for_each_field(AnyEntry& entry, const Visitor& visit) {
  visit("id", entry.id);
  visit("time", entry.time);
  visit("kind", entry.kind);
  visit("verdict", entry.verdict);
  visit("reason", entry.reason);
  visit("uid", entry.uid);
  visit("conversation", entry.conversation);
  visit("principal", entry.principal);
  visit("server", entry.server);
  visit("compartment", entry.compartment);
  visit("label", entry.label);
  visit("operation", entry.operation);
  visit("object", entry.object);
  visit("object_label", entry.object_label);
  visit("source", entry.source);
  visit("source_label", entry.source_label);
  visit("pid", entry.pid);
  visit("process", entry.process);
  visit("count", entry.count);
  visit("calls", entry.calls);
  visit("tools", entry.tools);
  visit("action", entry.action);
  visit("channel", entry.channel);
  visit("zone", entry.zone);
  visit("recipient", entry.recipient);
  visit("target", entry.target);
  visit("items", entry.items);
  visit("item_owners", entry.item_owners);
  visit("exposed", entry.exposed);
  visit("hash", entry.hash);
  visit("risk", entry.risk);
  visit("cost", entry.cost);
  visit("privilege", entry.privilege);
  visit("quarantine", entry.quarantine);
  visit("parents", entry.parents);
  visit("observing", entry.observing);
  visit("would", entry.would);
}

// A payload in the quarantine queue.
struct HeldPayload {
  int64_t id = 0;
  std::string time;
  std::string expires;
  std::string state;
  std::string conversation;
  std::string principal;
  std::string server;
  std::string tool;
  std::string target;
  Names owners;
  Names items;
  std::string reason;
};

template <typename AnyPayload, typename Visitor>
void for_each_payload_field(AnyPayload& payload, const Visitor& visit) {
  visit("id", payload.id);
  visit("time", payload.time);
  visit("expires", payload.expires);
  visit("state", payload.state);
  visit("conversation", payload.conversation);
  visit("principal", payload.principal);
  visit("server", payload.server);
  visit("tool", payload.tool);
  visit("target", payload.target);
  visit("owners", payload.owners);
  visit("items", payload.items);
  visit("reason", payload.reason);
}

// What became of the data: a record's verdict, action and exposure in one word. What is observed was
// let through against the policy.
enum class Outcome : uint8_t { allowed, released, quarantined, refused, observed, exposed };

Outcome outcome_of(const Entry& entry);
std::string_view name_of(Outcome outcome);

bool is_message(const Entry& entry);
bool is_network_flow(const Entry& entry);
// Whether the record is a flow that takes data from its object. A connection to a labelled peer does both.
bool reads_object(const Entry& entry);
bool writes_object(const Entry& entry);

// One line for a person: "write /srv/leak.txt: refused (write-down)".
std::string summary_of(const Entry& entry);
// Since 1970.
int64_t milliseconds_of(const Entry& entry);
std::string host_name();

}  // namespace papc::report
