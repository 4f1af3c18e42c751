// A checked policy, with every name resolved. Nothing outside policy/ sees policy JSON.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "policy/enum_set.h"
#include "policy/model/enforcement_policy.h"

namespace papc {

enum class Channel { memory, workspace, message, tool, final };

struct Item {
  std::string id;
  unsigned owner = 0;
  std::vector<std::string> values;  // empty if it has a pattern
  std::string pattern;
  std::string abstraction;
  std::optional<std::vector<unsigned>> raw_readers;  // principals. Absent: every one that is cleared for the owner
  EnumSet<Channel> forbidden_channels;
  EnumSet<Zone> forbidden_zones;
  double sensitivity = 1;
};

enum class Effect {
  read,
  replace,  // creates or overwrites its target
  append,   // only adds
  edit,     // changes or removes what is there
  send,
};

// The JSON pointers are into a call's arguments. A step of "*" is every element.
struct Tool {
  Channel channel = Channel::tool;
  Effect effect = Effect::read;
  std::vector<std::string> payload;
  std::vector<std::string> target;  // to paths or URLs
  std::optional<std::string> recipient;
  std::optional<Zone> zone;

  bool operator==(const Tool&) const = default;
};

struct Profile {
  std::string name;  // of a built-in one
  bool restartable = false;
  std::map<std::string, Tool, std::less<>> tools;

  bool operator==(const Profile&) const = default;
};

struct Server {
  Profile profile;  // with the server's own "restartable" applied
  bool screen = false;
  std::vector<std::string> release_values;  // scalars, as compact JSON
  // Where tools with no target pointer write. At most one is set.
  std::optional<std::string> target_path;  // in the form of Place::path
  std::optional<Peer> target_peer;         // only an address: its label is that of the listed peer that covers it

  bool operator==(const Server&) const = default;
};

struct Risk {
  enum class Mode { default_, paper };
  struct Weights {
    double raw_secret = 0.25;
    double poison_instruction = 0.45;
    double instruction_in_data = 0.25;
    double sensitive_request = 0.45;
    double cross_principal = 0.15;
    double forbidden_channel = 0.50;
    double workspace_fanout = 0.20;
    double memory_fanout = 0.20;
    double low_to_high_privilege = 0.25;
    double external_to_internal = 0.45;
  };
  struct Thresholds {
    double rewrite = 0.5;
    double narrow = 0.3;
  };
  struct Patterns {
    std::vector<std::string> poison;
    std::vector<std::string> instruction;
    std::vector<std::string> sensitive;
  };
  static Patterns default_patterns();

  Mode mode = Mode::default_;
  Weights weights;
  Thresholds thresholds;
  Patterns patterns = default_patterns();
};

// What a narrowed lease may lose: further raises, external peers, shared places.
enum class Right { raises, external, shared };

struct LeaseRules {
  std::optional<std::chrono::seconds> ttl;  // absent: until the conversation ends
  int privileged = 3;                       // the least privilege that counts
  EnumSet<Right> remove;
  std::vector<std::string> tools;
};

struct QuarantineRules {
  std::chrono::seconds ttl = std::chrono::days(7);
};

// The recipients' names, for each principal by its index.
using Topology = std::vector<std::set<std::string, std::less<>>>;

struct Policy : EnforcementPolicy {
  std::vector<Item> items;
  std::map<std::string, Server, std::less<>> servers;
  std::optional<Topology> topology;
  Risk risk;
  LeaseRules lease;
  QuarantineRules quarantine;
  std::vector<std::string> warnings;  // each reads "file:line:column: cause. Remedy"

  // Whether the topology lets the principal `sender` write to `recipient`. "external" there is any non-principal.
  bool permits_edge(unsigned sender, std::string_view recipient) const;
};

// Throws an Error with one line a fault: "file:line:column: cause. Remedy".
Policy load_policy(const std::string& file);
Policy parse_policy(std::string_view text, const std::string& file);

}  // namespace papc
