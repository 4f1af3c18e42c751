#include "analysis/draft.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "labeling/policy_paths.h"
#include "mcp/json_text.h"
#include "mediation/event.h"
#include "policy/additions.h"
#include "policy/address.h"
#include "policy/path.h"

namespace papc {
namespace {

constexpr size_t max_remark_count = 200;
// This many proposals in one directory are merged into that directory.
constexpr size_t min_sibling_count = 4;
// A placeholder for any caller's home directory.
constexpr const char* any_home = "/~";

// The audit escapes some bytes and replaces items, so such a name is not the real path.
bool is_verbatim(const std::string& name) { return !name.contains('\\') && !name.contains("[item "); }

bool is_peer_operation(const std::string& verb) {
  return verb == "connect" || verb == "send" || verb == "receive" || verb == "listen";
}

std::string format_remark(const ObservedEvent& event) {
  const auto owners = [](const std::vector<std::string>& label) { return fmt::format("[{}]", fmt::join(label, ", ")); };
  const bool is_flow = event.kind == "flow";
  const bool is_file =
      event.object.starts_with('/') && !is_peer_operation(event.operation) && event.operation != "list";
  const std::string object = is_file ? "in " + std::string(parent_of(event.object)) : event.object;
  const bool is_write_down = !event.label.empty() && (event.reason == "write-down" || event.reason == "unlisted" ||
                                                      event.reason == "host-service");
  return fmt::format("{}: {}, holding {}: {} {}{}", is_write_down ? "write-down" : event.reason, event.principal,
                     owners(event.label), is_flow ? event.operation : event.kind, object,
                     is_flow ? " " + owners(event.object_label) : "");
}

}  // namespace

void Draft::Usage::add(const Usage& other) {
  count += other.count;
  servers.insert(other.servers.begin(), other.servers.end());
}

std::string Draft::Usage::text() const { return fmt::format("{} time(s), by {}", count, fmt::join(servers, ", ")); }

Draft::Draft(const std::string& file)
    : file_(file),
      source_(policy::read_source(file), file),
      policy_(source_.compile(setting_)),
      host_(read_file("/proc/self/mountinfo")),
      listed_(places_of(policy_, any_home, {}, host_)) {}

void Draft::add(const ObservedEvent& event) {
  homes_.insert(event.home);
  const Usage usage{event.count, {event.server}};
  const bool is_clean_flow = event.kind == "flow" && event.label.empty() && is_verbatim(event.object);
  try {
    if (is_clean_flow && event.reason == "unlisted" && propose_place(event, usage)) return;
    if (is_clean_flow && event.reason == "host-service" && propose_peer(event, usage)) return;
    remarks_[format_remark(event)].add(usage);
  } catch (const Error&) {  // no policy can name it
    remarks_[format_remark(event)].add(usage);
  }
}

// The innermost place wins, so an unlabelled one inside a labelled one would declassify it. Any directory may be
// someone's home.
bool Draft::is_unlisted(const std::string& path) const {
  return (listed_.at(host_.locate(path)).flags & PAPC_INHERITED_FLAGS) == 0 &&
         std::ranges::none_of(policy_.places, [&](const Place& place) {
           return place.path.starts_with('~') && !place.label.empty() &&
                  (path + "/").contains(place.path.substr(1) + "/");
         });
}

// Write access to a whole home or system directory allows code execution outside papc.
bool Draft::may_propose(const std::string& path) const {
  return parent_of(path) != "/" && !is_kernel_path(path) && is_unlisted(path) &&
         std::ranges::none_of(homes_, [&](const std::string& home) { return is_within(home, path); });
}

bool Draft::propose_place(const ObservedEvent& event, const Usage& usage) {
  const std::string& object = event.object;
  if (!object.starts_with('/')) return false;
  // The policy has changed since.
  if (const papc_place now = listed_.at(host_.locate(object)); now.label == 0 && (now.flags & PAPC_WRITABLE) != 0)
    return true;
  // A place's own name cannot be made or removed from inside, but a directory that has been made is there now.
  const bool keeps_name = event.operation == "write" || event.operation == "change" || event.operation == "mkdir";
  const std::string path = policy::parse_path(keeps_name ? object : parent_of(object), "/");
  if (!may_propose(path) || !is_unlisted(object)) return false;
  places_[path].add(usage);
  return true;
}

bool Draft::propose_peer(const ObservedEvent& event, const Usage& usage) {
  Peer peer = policy::parse_address(event.object, "/");
  peer.listen = event.operation == "listen";
  policy::check_listen(peer);
  if (event.operation == "receive" || peer.kind == Peer::Kind::host_name) return false;
  // A more specific entry would override the peer's label.
  const Destination listed = peer_named(policy_, 0, peer, Channel::tool);
  if (!listed.label.empty()) return false;
  const auto is_same = [&](const Peer& other) {
    const bool is_named =
        other.kind == Peer::Kind::host_name && other.name == "localhost" && peer.kind == Peer::Kind::network;
    return (is_named || (other.name == peer.name && other.ip == peer.ip && other.prefix == peer.prefix)) &&
           (other.port == peer.port || other.port == 0);
  };
  const auto same = std::ranges::find_if(policy_.peers, is_same);
  if (same != policy_.peers.end()) return same->label.empty();
  // A listener's entry lets compartments connect to it too.
  const auto entry = [&](bool listens) {
    return fmt::format(R"({{ "address": {}{} }})", mcp::quote(event.object), listens ? R"(, "listen": true)" : "");
  };
  if (peer.listen) peers_.erase(entry(false));
  peers_[entry(peers_.contains(entry(true)) || peer.listen)].add(usage);
  return true;
}

Draft::Proposals Draft::merge_place_proposals() const {
  std::map<std::string_view, size_t> children;
  for (const auto& [path, usage] : places_) ++children[parent_of(path)];
  std::set<std::string, std::less<>> roots;
  for (const auto& [path, usage] : places_) {
    const std::string parent(parent_of(path));
    roots.insert(children.at(parent) >= min_sibling_count && may_propose(parent) ? parent : path);
  }
  Proposals merged;
  for (const auto& [path, usage] : places_) {
    std::string_view outermost;
    for (std::string_view above = path; above != "/"; above = parent_of(above)) {
      if (roots.contains(above)) outermost = above;
    }
    merged[std::string(outermost)].add(usage);
  }
  return merged;
}

std::string Draft::text() const {
  std::map<std::string, std::vector<policy::Addition>> additions;
  for (const auto& [path, usage] : merge_place_proposals()) {
    additions["places"].push_back(
        {fmt::format(R"({{ "path": {}, "writable": true }})", mcp::quote(path)), "proposed: changed " + usage.text()});
  }
  for (const auto& [entry, usage] : peers_) {
    additions["peers"].push_back(
        {entry, "proposed: used " + usage.text() + ". A service of this host can act for a server"});
  }

  std::string header = fmt::format(
      "// Drafted by papc from what it saw: {} place(s) and {} peer(s) are marked \"proposed\". Review each.\n",
      additions["places"].size(), additions["peers"].size());
  if (!remarks_.empty())
    header += "// These stay refused. To allow one is to change who gets whose data, or what a person set:\n";
  size_t shown = 0;
  for (const auto& [remark, usage] : remarks_) {
    if (++shown <= max_remark_count) header += fmt::format("//   {} ({})\n", remark, usage.text());
  }
  if (shown > max_remark_count)
    header +=
        fmt::format("//   and {} more, which `papc audit log --verdict observed` lists\n", shown - max_remark_count);
  std::string draft = header + policy::with_additions(source_, additions);
  parse_policy(draft, file_);
  return draft;
}

}  // namespace papc
