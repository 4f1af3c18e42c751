#include "mediation/event.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "policy/address.h"

namespace papc {
namespace {

Destination outside(Channel channel) {
  return {.channel = channel, .zone = Zone::external, .privilege = external_privilege};
}

bool covers(const Peer& listed, const Peer& address) {
  if (listed.kind != address.kind || listed.listen || (listed.port != 0 && listed.port != address.port)) return false;
  if (listed.kind != Peer::Kind::network) return listed.name == address.name;
  for (unsigned bit = 0; bit < listed.prefix; ++bit) {
    if (((listed.ip.at(bit / 8) ^ address.ip.at(bit / 8)) & (0x80U >> bit % 8)) != 0) return false;
  }
  return true;
}

}  // namespace

void Decision::withhold(std::string_view why) {
  action = Action::quarantine;
  form = Form::nothing;
  text.clear();
  reason = why;
  carries = released = {};
}

std::string_view name_of(Action action) {
  return std::array{"allow", "safe-view", "quarantine", "block"}.at(static_cast<size_t>(action));
}

std::string_view name_of(Channel channel) {
  return std::array{"memory", "workspace", "message", "tool", "final"}.at(static_cast<size_t>(channel));
}

std::string_view name_of(Zone zone) {
  return std::array{"private", "shared", "external", "quarantine"}.at(static_cast<size_t>(zone));
}

Destination recipient_named(const Policy& policy, unsigned actor, std::string_view name, Channel channel) {
  const auto index = policy.principal_index(name);
  if (!index) return outside(channel);
  const Principal& recipient = policy.principals[*index];
  const bool abstract_only = recipient.view == Principal::View::abstract;
  return {.label = abstract_only ? Label() : recipient.clearance,
          .channel = channel,
          .privilege = recipient.privilege,
          .reader = index,
          .fanout = *index == actor ? 0U : 1U,
          .abstract_only = abstract_only};
}

Destination store_at(const Policy& policy, unsigned actor, Label label, Channel channel, Zone zone) {
  Destination destination{
      .label = label, .channel = channel, .zone = zone, .privilege = zone == Zone::external ? external_privilege : 0};
  for (unsigned i = 0; i < policy.principals.size(); ++i) {
    if (i == actor || !label.within(policy.principals[i].clearance)) continue;
    ++destination.fanout;
    destination.privilege = std::max(destination.privilege, policy.principals[i].privilege);
  }
  return destination;
}

Destination peer_named(const Policy& policy, unsigned actor, const Peer& address, Channel channel) {
  const Peer* best = nullptr;
  for (const Peer& peer : policy.peers) {
    if (covers(peer, address) &&
        (best == nullptr || std::pair(peer.prefix, peer.port) > std::pair(best->prefix, best->port)))
      best = &peer;
  }
  if (best == nullptr) return outside(channel);
  Destination destination =
      best->zone == Zone::external ? outside(channel) : store_at(policy, actor, best->label, channel, best->zone);
  destination.label = best->label | best->accepts;
  return destination;
}

// An invalid or ambiguous `url` is an external, unlabelled destination.
Destination peer_named(const Policy& policy, unsigned actor, std::string_view url, Channel channel) {
  try {
    return peer_named(policy, actor, policy::parse_url_address(url), channel);
  } catch (const std::exception&) {
    return outside(channel);
  }
}

std::string path_of(const Place& place, std::string_view home) { return expand_home(place.path, home); }

const Place* place_spelt(const Policy& policy, std::string_view path, std::string_view home) {
  const Place* innermost = nullptr;
  size_t longest = 0;
  for (const Place& place : policy.places) {
    const std::string root = path_of(place, home);
    if (root.size() <= longest || !is_within(path, root)) continue;
    innermost = &place;
    longest = root.size();
  }
  return innermost;
}

}  // namespace papc
