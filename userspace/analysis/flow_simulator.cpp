#include "analysis/flow_simulator.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/default_paths.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "labeling/hard_link_scan.h"
#include "labeling/peer_table.h"
#include "labeling/policy_paths.h"
#include "mcp/json_text.h"
#include "mediation/decision_engine.h"
#include "mediation/explanation.h"
#include "policy/address.h"
#include "policy/source.h"
#include "policy/vocabulary.h"
#include "policy/wording.h"

namespace papc {
namespace {

struct Endpoint {
  enum class Kind { path, peer, owner, item, principal } kind;
  std::string name;
};

// A flow as the kernel would report it, with the entry of the policy that gave its object's label.
struct SimulatedFlow {
  Flow flow;
  Destination destination;
  std::vector<SimulationStep::Line> lines;
};

// Each listed host name gets a distinct placeholder address, from the discard prefix of RFC 6666.
IpAddress make_placeholder_address(const std::string& name, size_t number) {
  if (name == "localhost") return policy::parse_address("127.0.0.1", "/").ip;
  return {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, static_cast<uint8_t>(number >> 8), static_cast<uint8_t>(number)};
}

class FlowSimulator {
 public:
  explicit FlowSimulator(const FlowQuery& query)
      : query_(query),
        source_(policy::read_source(query.policy), query.policy),
        policy_(source_.compile(setting_)),
        items_(std::exchange(policy_.items, {})),
        actor_(choose_actor()),
        host_(read_file("/proc/self/mountinfo")),
        places_(places_of(policy_, query_.home, {{default_state_directory, {0, PAPC_IS_HIDDEN}}}, host_)),
        rights_{0, principal().clearance.bits()} {}

  SimulationResult simulate() {
    SimulationResult result{principal().name};
    for (const std::string& source : query_.sources) add_source(parse_endpoint(source, true));
    if (std::ranges::all_of(steps_, &SimulationStep::allowed)) simulate_delivery();
    result.label = policy_.names(Label(rights_.label));
    result.steps = std::move(steps_);
    return result;
  }

 private:
  const Principal& principal() const { return policy_.principals[actor_]; }

  template <typename Named>
  static unsigned find_index(const std::string& name, const std::vector<Named>& all, std::string Named::* key,
                             const std::string& kind) {
    std::vector<std::string_view> names(all.size());
    std::ranges::transform(all, names.begin(), [&](const Named& one) -> std::string_view { return one.*key; });
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) return found - names.begin();
    throw Error("the policy has no " + kind + " " + policy::quote(name),
                policy::nearest(name, names) ? policy::suggest(name, names) : "Name one of its \"" + kind + "s\"");
  }

  unsigned choose_actor() const {
    if (!query_.principal.empty())
      return find_index(query_.principal, policy_.principals, &Principal::name, "principal");
    if (policy_.principals.size() != 1) throw Error("the answer depends on the principal", "Name one with --as");
    return 0;
  }

  Endpoint parse_endpoint(const std::string& text, bool is_source) const {
    using enum Endpoint::Kind;
    constexpr auto prefixes = std::to_array<std::string_view>({"path:", "peer:", "owner:", "item:", "principal:"});
    for (size_t kind = 0; kind < prefixes.size(); ++kind) {
      if (text.starts_with(prefixes[kind]))
        return {static_cast<Endpoint::Kind>(kind), text.substr(prefixes[kind].size())};
    }
    if (text.find(':') < text.find('/') || std::ranges::contains(policy_.peers, text, &Peer::address))
      return {peer, text};
    if (is_source && policy_.owner_label(text)) return {owner, text};
    if (is_source && std::ranges::contains(items_, text, &Item::id)) return {item, text};
    if (!is_source && policy_.principal_index(text)) return {principal, text};
    // A misspelt name would otherwise be an unlabelled file, and so be allowed anywhere.
    if (std::error_code missing; !text.contains('/') && !std::filesystem::exists(text, missing)) {
      throw Error(policy::quote(text) + " is neither a file here nor a name in the policy",
                  "Write a new file as ./NAME, and an unlisted host as HOST:PORT");
    }
    return {path, text};
  }

  SimulationStep::Line line(std::string_view section, size_t index, const std::string& entry) const {
    return {source_.line_of(section, index), entry};
  }
  SimulationStep::Line principal_line(unsigned index) const {
    const Principal& who = policy_.principals[index];
    return line("principals", index,
                fmt::format("the principal {}, cleared for [{}]{}", who.name, policy_.join(who.clearance, ", "),
                            who.view == Principal::View::abstract ? ", and shown only abstractions" : ""));
  }
  SimulationStep::Line peer_line(size_t index) const {
    const Peer& peer = policy_.peers[index];
    return line("peers", index,
                fmt::format("the peer {}, labelled [{}]{}", printable(peer.address), policy_.join(peer.label, ", "),
                            peer.accepts.empty() ? "" : ", which accepts [" + policy_.join(peer.accepts, ", ") + "]"));
  }

  Channel get_channel(Channel default_channel) const {
    const auto* named = std::ranges::find(channel_names, query_.channel);
    return query_.channel.empty() ? default_channel : static_cast<Channel>(named - channel_names.begin());
  }

  std::string resolve_path(const std::string& given) const {
    const std::string path = expand_home(given, query_.home);
    std::error_code error;
    const std::filesystem::path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
    if (error) fail("follow the path " + printable(path), error.value());
    return real.has_filename() ? real : real.parent_path();
  }

  SimulatedFlow simulate_path(const std::string& given, bool writes) {
    const std::string path = resolve_path(given);
    struct stat status{};
    const bool exists = stat(path.c_str(), &status) == 0;
    if (exists && !S_ISDIR(status.st_mode) && status.st_nlink > 1)
      places_.set_linked(scan_hard_links(places_, host_).linked);
    const Location location = host_.locate(path);
    papc_place place = places_.at(location, status.st_ino);
    if (S_ISDIR(status.st_mode)) place.flags &= PAPC_INHERITED_FLAGS;  // it stands for a file in it
    if (exists && !S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)) place.flags |= PAPC_IS_SPECIAL;
    const papc_op op = !writes ? PAPC_OP_READ : exists ? PAPC_OP_WRITE : PAPC_OP_CREATE;
    SimulatedFlow simulated{
        {.label = Label(rights_.label),
         .object_label = Label(place.label),
         .op = op,
         .verdict = papc_check_file(rights_, op, place),
         .object = path},
        store_at(policy_, actor_, Label(place.label), get_channel(Channel::workspace), get_zone(place))};
    const std::string origin = places_.origin_at(location);
    for (size_t index = 0; index < policy_.places.size(); ++index) {
      const Place& listed = policy_.places[index];
      if (path_of(listed, query_.home) != origin) continue;
      simulated.lines.push_back(
          line("places", index,
               fmt::format("the place {}, labelled [{}], {}", printable(listed.path), policy_.join(listed.label, ", "),
                           listed.writable ? "writable" : "read-only")));
    }
    return simulated;
  }

  // The rule for `address`, and the listed peer that gives it, if one does.
  std::pair<papc_peer, std::optional<size_t>> find_peer(const Peer& address) const {
    std::optional<size_t> listed;
    if (address.kind == Peer::Kind::unix_socket) {
      const std::string path = resolve_path(address.name);
      for (size_t index = 0; index < policy_.peers.size(); ++index) {
        if (policy_.peers[index].kind == address.kind && resolve_path(policy_.peers[index].name) == path)
          listed = index;
      }
      return {places_.peer_at(host_.locate(path)), listed};
    }
    ResolvedNames names;
    const auto name = [&](const Peer& peer) {
      if (peer.kind == Peer::Kind::host_name)
        names.try_emplace(peer.name, std::set{make_placeholder_address(peer.name, names.size())});
    };
    name(address);
    std::ranges::for_each(policy_.peers, name);
    const papc_peer_key key =
        peer_key(names.contains(address.name) ? *names.at(address.name).begin() : address.ip, address.port);
    const papc_peer rule = peer_in(compile_peers(policy_.peers, names, HostNetwork::read()), key);
    for (size_t index = 0; index < policy_.peers.size() && (rule.flags & PAPC_PEER_LISTED) != 0; ++index) {
      const Peer& peer = policy_.peers[index];
      if (peer_in(compile_peers({peer}, names, {}), key) == rule && (!listed || peer.port != 0)) listed = index;
    }
    return {rule, listed};
  }

  SimulatedFlow simulate_peer(const std::string& given) {
    const std::string directory = std::filesystem::current_path();
    const Peer address =
        !given.contains("://") ? policy::parse_address(given, directory) : policy::parse_url_address(given);
    const auto [rule, listed] = find_peer(address);
    SimulatedFlow simulated{
        {.label = Label(rights_.label),
         .object_label = Label(rule.label),
         .op = PAPC_OP_CONNECT,
         .verdict = papc_check_connect(rights_, &rule),
         .is_address = true,
         .object = address.address},
        peer_named(policy_, actor_, listed ? policy_.peers[*listed] : address, get_channel(Channel::tool))};
    if (listed) simulated.lines.push_back(peer_line(*listed));
    if (address.kind == Peer::Kind::unix_socket) rights_.ceiling &= rule.label | rule.accepts;
    return simulated;
  }

  // Raises by the object's label, if the flow is allowed.
  void add_flow_step(const std::string& question, const SimulatedFlow& simulated) {
    const Flow& flow = simulated.flow;
    SimulationStep& step =
        steps_.emplace_back(question, flow.verdict == PAPC_ALLOW, std::string(name_of(flow.verdict)));
    step.lines = simulated.lines;
    if (flow.verdict == PAPC_ABOVE_CEILING || (step.allowed && !flow.object_label.empty()))
      step.lines.push_back(principal_line(actor_));
    if (step.allowed) {
      rights_.label |= flow.object_label.bits();
      step.why = !flow.object_label.empty() ? "it is labelled [" + policy_.join(flow.object_label, ", ") + "]"
                 : simulated.lines.empty()  ? "the policy does not list it, so it is unlabelled"
                                            : "it is unlabelled";
      return;
    }
    const std::string conversation = "default";
    const Reason reason = reason_for(
        {policy_, principal(), conversation, query_.home, {}, principal().clearance, Label(rights_.ceiling)}, {flow});
    step.why = reason.cause;
    step.remedy = reason.remedy;
  }

  void add_source(const Endpoint& source) {
    if (source.kind == Endpoint::Kind::path || source.kind == Endpoint::Kind::peer) {
      const bool is_path = source.kind == Endpoint::Kind::path;
      const SimulatedFlow simulated = is_path ? simulate_path(source.name, false) : simulate_peer(source.name);
      return add_flow_step((is_path ? "read " : "connect to ") + printable(simulated.flow.object), simulated);
    }
    if (source.kind == Endpoint::Kind::principal)
      throw Error("a principal is no source", "Name an owner that it is cleared for");
    const bool is_item = source.kind == Endpoint::Kind::item;
    const unsigned index = is_item ? find_index(source.name, items_, &Item::id, "item")
                                   : find_index(source.name, policy_.owners, &Owner::name, "owner");
    if (is_item) return add_item(index);
    const papc_place place{Label::of_owner(index).bits()};
    add_flow_step("hold data of " + source.name, {{.object_label = Label(place.label),
                                                   .op = PAPC_OP_READ,
                                                   .verdict = papc_check_file(rights_, PAPC_OP_READ, place)}});
  }

  // Uses a synthetic value, since a pattern item has none, and so that the other items need not be compiled.
  void add_item(unsigned index) {
    Item& item = policy_.items.emplace_back(items_[index]);
    item.values = {fmt::format("suppose{}item", index)};
    item.pattern.clear();
    payload_ += item.values.front() + " ";
    item_lines_.push_back(
        line("items", index, fmt::format("the item {}, of {}", item.id, policy_.owners[item.owner].name)));
  }

  void simulate_delivery() {
    if (query_.destination.empty()) {
      Destination agent = recipient_named(policy_, actor_, principal().name, Channel::tool);
      agent.is_own_agent = true;
      return add_decision_step("show it to the agent", agent, {principal_line(actor_)});
    }
    const Endpoint end = parse_endpoint(query_.destination, false);
    if (end.kind == Endpoint::Kind::principal) return simulate_message(end.name);
    if (end.kind != Endpoint::Kind::path && end.kind != Endpoint::Kind::peer)
      throw Error("an owner or item is no destination", "Name a path, a peer or a principal");
    const bool is_path = end.kind == Endpoint::Kind::path;
    const SimulatedFlow simulated = is_path ? simulate_path(end.name, true) : simulate_peer(end.name);
    const std::string object = printable(simulated.flow.object);
    add_flow_step((is_path ? "write " : "send to ") + object, simulated);
    rights_.label = simulated.flow.label.bits();
    if (simulated.flow.verdict == PAPC_WRITE_DOWN || (simulated.flow.verdict == PAPC_ALLOW && !policy_.items.empty()))
      add_decision_step("pass it in a call that is known to go there", simulated.destination, simulated.lines);
  }

  void simulate_message(const std::string& name) {
    const unsigned recipient = find_index(name, policy_.principals, &Principal::name, "principal");
    if (policy_.topology) {
      const bool has_edge = policy_.permits_edge(actor_, name);
      steps_.push_back(
          {"address " + name,
           has_edge,
           has_edge ? "" : "topology",
           fmt::format("the topology has {} edge from {}", has_edge ? "such an" : "no such", principal().name),
           "",
           {{source_.line_of("topology"), "the topology"}}});
    }
    add_decision_step("send it to " + name, recipient_named(policy_, actor_, name, get_channel(Channel::message)),
                      {principal_line(recipient)});
  }

  void add_decision_step(const std::string& question, const Destination& destination,
                         std::vector<SimulationStep::Line> lines) {
    const std::string payload = mcp::quote(payload_);
    const Label down = Label(rights_.label) - destination.label;
    const Decision decision = DecisionEngine(policy_).decide({.actor = actor_,
                                                              .label = Label(rights_.label),
                                                              .origin = {principal().privilege},
                                                              .destination = destination,
                                                              .payload = payload});
    std::vector<std::string> causes;
    if (!down.empty()) causes.push_back("it may not have data of " + policy_.join(down, ", "));
    for (const unsigned item : decision.unauthorised) {
      causes.push_back(fmt::format("the item {} may not go there raw, by the channel {} in the zone {}",
                                   policy_.items[item].id, name_of(destination.channel), name_of(destination.zone)));
    }
    for (unsigned index = 0; index < policy_.owners.size(); ++index) {
      const Owner& owner = policy_.owners[index];
      if (!Label::of_owner(index).within(down)) continue;
      lines.push_back(line("owners", index,
                           fmt::format("the owner {}, who releases by {}", owner.name,
                                       owner.release == Release::abstract ? "abstract" : "rewrite")));
    }
    lines.insert(lines.end(), item_lines_.begin(), item_lines_.end());
    const bool allowed = decision.action == Action::allow;
    const std::string instead = decision.form == Decision::Form::words
                                    ? "only \"" + printable(decision.text) + "\" goes on"
                                : decision.form == Decision::Form::nothing ? "nothing goes on"
                                                                           : "it goes on with its items replaced";
    if (causes.empty()) causes.push_back(fmt::format("its risk score is {}", decision.risk));
    steps_.push_back(
        {question, allowed, std::string(decision.reason),
         allowed ? "it goes on unchanged" : fmt::format("{}, so {}", fmt::join(causes, ", and "), instead),
         decision.action == Action::quarantine ? "An approver can release the original from quarantine" : "",
         std::move(lines)});
  }

  const FlowQuery& query_;
  policy::Setting setting_;
  policy::Source source_;
  Policy policy_;  // with only the items that the query names
  std::vector<Item> items_;
  unsigned actor_;
  MountTable host_;
  PathTable places_;
  papc_rights rights_;
  std::string payload_;
  std::vector<SimulationStep::Line> item_lines_;
  std::vector<SimulationStep> steps_;
};

}  // namespace

bool SimulationResult::is_allowed() const { return std::ranges::all_of(steps, &SimulationStep::allowed); }

SimulationResult simulate_flow(const FlowQuery& query) { return FlowSimulator(query).simulate(); }

}  // namespace papc
