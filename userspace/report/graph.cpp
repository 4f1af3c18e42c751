#include "report/graph.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "base/url.h"
#include "report/folders.h"

namespace papc::report {
namespace {

constexpr size_t most_places_per_label = 8;

bool is_folder(const Node& node) { return node.kind == NodeKind::place && node.name.starts_with('/'); }

Node place_of(const std::string& path, const Names& label) {
  return {NodeKind::place, std::string(path.starts_with('/') ? parent_of(path) : path), label};
}

Node object_of(const Entry& flow) {
  if (is_network_flow(flow)) return {NodeKind::peer, flow.object, flow.object_label};
  if (flow.operation == "list") return {NodeKind::place, flow.object, flow.object_label};
  return place_of(flow.object, flow.object_label);
}

// Where a mediated call was bound. The kernel never sees a recipient, nor the target of a call that was stopped.
std::optional<Node> destination_of(const Entry& entry) {
  if (!entry.recipient.empty()) return Node{NodeKind::recipient, entry.recipient};
  if (entry.target.empty() || outcome_of(entry) == Outcome::allowed) return {};
  const Names label = entry.kind == "release" ? Names() : entry.object_label;
  if (!entry.target.contains("://") || entry.target.starts_with('/')) return place_of(entry.target, label);
  const auto url = parse_url(entry.target);
  return Node{NodeKind::peer, url ? url->get_origin() : entry.target, label};
}

std::string example_of(const Entry& entry) {
  if (is_message(entry)) return entry.object.empty() ? entry.operation : entry.object;
  std::string tool = entry.tools.size() == 1 ? entry.tools.front() : "";
  if (entry.kind != "flow") return tool;
  const auto get_base_name = [](const std::string& path) { return path.substr(path.rfind('/') + 1); };
  const std::string source = entry.source.empty() ? "" : get_base_name(entry.source) + " → ";
  return (tool.empty() ? entry.operation : tool) + ": " + source + get_base_name(entry.object);
}

// A message can hold an item whose owner is not in its conversation's label.
Names get_message_owners(const Entry& message) {
  Names owners = message.label;
  for (const std::string& owner : message.item_owners) {
    if (!std::ranges::contains(owners, owner)) owners.push_back(owner);
  }
  return owners;
}

void add_example(Edge& edge, const std::string& example) {
  if (!example.empty() && edge.examples.size() <= Edge::most_examples) edge.examples.insert(example);
}

}  // namespace

std::string_view name_of(NodeKind kind) {
  constexpr std::array<std::string_view, 6> names{"owner", "place", "peer", "recipient", "server", "conversation"};
  return names.at(static_cast<size_t>(kind));
}

size_t GraphBuilder::number_of(Node node) { return nodes_.try_emplace(std::move(node), nodes_.size()).first->second; }

std::vector<size_t> GraphBuilder::add(const Entry& entry) {
  has_observing_ |= entry.observing;
  std::vector<size_t> numbers;
  const auto join = [&](const Node& from, const Node& to, Outcome outcome, const Names& owners) {
    const Link link{number_of(from), number_of(to), outcome, owners};
    const auto [found, is_new] = links_.try_emplace(link, edges_.size());
    if (is_new) edges_.push_back({link});
    edges_[found->second].count += entry.count;
    add_example(edges_[found->second], example_of(entry));
    numbers.push_back(found->second);
  };
  const Outcome outcome = outcome_of(entry);
  const Node server{NodeKind::server, entry.server};
  const Node conversation{NodeKind::conversation, entry.conversation, {}, entry.uid};
  const auto join_source = [&](const Node& source) {
    for (const std::string& owner : source.label) join({NodeKind::owner, owner}, source, outcome, {owner});
    join(source, server, outcome, source.label);
  };

  if (reads_object(entry)) join_source(object_of(entry));
  if (!entry.source.empty()) join_source(place_of(entry.source, entry.source_label));
  if (writes_object(entry)) join(server, object_of(entry), outcome, entry.label);
  if (entry.kind == "launch" && (!entry.label.empty() || outcome != Outcome::allowed))
    join(conversation, server, outcome, entry.label);
  if (entry.kind == "raise") {
    if (entry.operation == "conversation") join(server, conversation, outcome, entry.object_label);
    // A server's raise with an object is its own read, which is a flow as well.
    if (entry.operation == "server" && entry.object.empty()) join(conversation, server, outcome, entry.object_label);
  }
  if (is_message(entry)) last_message_ = {entry.id, entry.kind == "result", outcome};

  // A release is recorded just after its message, which has the direction, and is drawn already if it was a safe view.
  const Message message = is_message(entry) || entry.id == last_message_.id + 1 ? last_message_ : Message();
  const bool is_release = entry.kind == "release" && message.outcome != Outcome::released;
  if (!is_message(entry) && !is_release) return numbers;
  const Names owners = is_release ? entry.object_label : get_message_owners(entry);
  if (message.is_result) {
    if (outcome != Outcome::allowed) join(server, conversation, outcome, owners);
  } else {
    if (outcome != Outcome::allowed) join(conversation, server, outcome, owners);
    if (const auto destination = destination_of(entry)) join(server, *destination, outcome, owners);
  }
  return numbers;
}

Graph GraphBuilder::finish() const {
  std::map<Names, Names> folders;
  for (const auto& [node, number] : nodes_) {
    if (is_folder(node)) folders[node.label].push_back(node.name);
  }
  std::map<Names, std::map<std::string, std::string>> places;
  for (const auto& [label, names] : folders) places[label] = group_folders(names, most_places_per_label);

  Graph graph{.has_observing = has_observing_};
  std::map<Node, size_t> nodes;
  std::vector<size_t> node_of(nodes_.size());
  for (const auto& [original, number] : nodes_) {
    Node node = original;
    if (is_folder(node)) node.name = places.at(node.label).at(node.name);
    const auto [found, is_new] = nodes.try_emplace(node, nodes.size());
    if (is_new) graph.nodes.push_back(node);
    node_of[number] = found->second;
  }

  std::map<Link, size_t> links;
  for (const Edge& edge : edges_) {
    const Link link{node_of[edge.link.from], node_of[edge.link.to], edge.link.outcome, edge.link.owners};
    const auto [found, is_new] = links.try_emplace(link, links.size());
    Edge& merged = is_new ? graph.edges.emplace_back(Edge{link}) : graph.edges[found->second];
    merged.count += edge.count;
    for (const std::string& example : edge.examples) add_example(merged, example);
    graph.edge_of.push_back(found->second);
  }
  return graph;
}

}  // namespace papc::report
