// The paper's event, and what is decided about it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mediation/finding.h"
#include "policy/policy.h"

namespace papc {

inline constexpr int external_privilege = 5;

struct Origin {
  int privilege = 0;
  bool foreign = false;  // it is another principal's, or from outside
  bool external = false;
  bool screened = false;
};

struct Destination {
  Label label;  // the most that it may be sent
  Channel channel = Channel::tool;
  Zone zone = Zone::private_;
  int privilege = 0;
  std::optional<unsigned> reader;  // the principal whose agent will see it, or whose server will
  unsigned fanout = 0;             // how many other principals can read it
  bool is_own_agent = false;       // this is reading, which no channel or zone forbids
  bool abstract_only = false;
};

struct Transfer {
  unsigned actor = 0;
  Label label;  // of the conversation or compartment that it comes from
  Origin origin;
  Destination destination;
  bool narrowed = false;
  std::string_view payload;              // valid JSON
  std::vector<std::string_view> exempt;  // parts of it that a program numbered, such as its id
  Scanned scanned;                       // saves scanning the payload, if it is of that
};

enum class Action { allow, safe_view, quarantine, block };

struct Decision {
  enum class Form {
    unchanged,
    rewritten,  // `text` is the payload, as JSON
    words,      // `text` is the policy's own words, in place of the payload
    nothing,
  };

  Action action = Action::allow;
  Form form = Form::unchanged;
  std::string text;
  std::string_view reason;
  bool narrows = false;
  double risk = 0;
  Label carries;   // the label of what goes on
  Label released;  // the owners that the payload had, and what goes on does not
  Label involved;  // the owners that must all approve for it to go on unchanged
  std::vector<unsigned> items;
  std::vector<unsigned> unauthorised;
  bool withheld_instruction = false;

  // Nothing goes on after all, and the payload is kept for its approvers.
  void withhold(std::string_view why);
};

std::string_view name_of(Action action);
std::string_view name_of(Channel channel);
std::string_view name_of(Zone zone);

// Where a message to `name` goes: to that principal, or else outside.
Destination recipient_named(const Policy& policy, unsigned actor, std::string_view name, Channel channel);
// A place or peer of this label and zone.
Destination store_at(const Policy& policy, unsigned actor, Label label, Channel channel, Zone zone);
// The listed peer that a URL or an address names, as a destination; or else an external one.
Destination peer_named(const Policy& policy, unsigned actor, std::string_view url, Channel channel);
Destination peer_named(const Policy& policy, unsigned actor, const Peer& address, Channel channel);
// The innermost place by its spelling alone, or null.
const Place* place_spelt(const Policy& policy, std::string_view path, std::string_view home);
std::string path_of(const Place& place, std::string_view home);

}  // namespace papc
