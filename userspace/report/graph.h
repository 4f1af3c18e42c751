// Where data went, and where it was stopped: the audit folded into owners, places, peers, servers and conversations.
#pragma once

#include <map>
#include <set>

#include "report/entry.h"

namespace papc::report {

enum class NodeKind : uint8_t { owner, place, peer, recipient, server, conversation };

std::string_view name_of(NodeKind kind);

struct Node {
  NodeKind kind;
  std::string name;
  Names label;      // of a place or peer
  int64_t uid = 0;  // of a conversation, whose name is only its user's

  auto operator<=>(const Node&) const = default;
};

// In the direction that data moves.
struct Link {
  size_t from;
  size_t to;
  Outcome outcome;
  Names owners;  // whose data it carried, or would have

  auto operator<=>(const Link&) const = default;
};

struct Edge {
  // One more is kept, to show that there were others.
  static constexpr size_t most_examples = 3;

  Link link;
  uint64_t count = 0;
  std::set<std::string> examples;  // "tool: file"
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<Edge> edges;
  std::vector<size_t> edge_of;  // for each number that GraphBuilder::add returned
  bool has_observing = false;
};

class GraphBuilder {
 public:
  // Returns a number for each edge that the record is on.
  std::vector<size_t> add(const Entry& entry);
  // Folds each label's folders into a few places.
  Graph finish() const;

 private:
  struct Message {
    int64_t id = 0;
    bool is_result = false;
    Outcome outcome = Outcome::allowed;
  };

  size_t number_of(Node node);

  std::map<Node, size_t> nodes_;
  std::map<Link, size_t> links_;
  std::vector<Edge> edges_;
  Message last_message_;
  bool has_observing_ = false;
};

}  // namespace papc::report
