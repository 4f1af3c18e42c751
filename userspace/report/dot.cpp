#include "report/dot.h"

#include <fmt/format.h>

#include <array>
#include <set>

namespace papc::report {
namespace {

// Graphviz refuses a string of 16 KiB, and no drawing has room for one.
constexpr size_t longest_line = 200;

// One line of a quoted label. Graphviz would expand a name's "\N" and "&lt;", so neither is left as it is.
std::string escaped(std::string_view text) {
  std::string line;
  for (const char c : text) {
    const bool starts_a_character = (static_cast<unsigned char>(c) & 0xc0) != 0x80;
    if (line.size() >= longest_line && starts_a_character) return line + "…";
    if (c == '"' || c == '\\') line += '\\';
    line += c == '&' ? "&amp;" : std::string(1, c);
  }
  return line;
}

std::string owners_line(const Names& owners) {
  return owners.empty() ? "" : "\\n" + escaped(fmt::format("[{}]", fmt::join(owners, ", ")));
}

std::string statement_for(const Node& node, size_t number) {
  constexpr std::array shapes{"ellipse", "folder", "hexagon", "house", "box", "note"};
  const std::string detail =
      node.kind == NodeKind::conversation ? fmt::format("\\nuser {}", node.uid) : owners_line(node.label);
  return fmt::format("  n{} [class=\"{}\", shape={}, label=\"{}{}\"];\n", number, name_of(node.kind),
                     shapes.at(static_cast<size_t>(node.kind)), escaped(node.name), detail);
}

std::string statement_for(const Edge& edge, const Graph& graph) {
  const Link& link = edge.link;
  if (graph.nodes[link.from].kind == NodeKind::owner)
    return fmt::format("  n{} -> n{} [style=dotted, arrowhead=none];\n", link.from, link.to);

  constexpr std::array styles{
      "color=gray40",
      "color=darkgreen, fontcolor=darkgreen",
      "color=darkorange3, fontcolor=darkorange3, style=dashed, penwidth=2, arrowhead=tee",
      "color=red3, fontcolor=red3, style=dashed, penwidth=2, arrowhead=tee",
      "color=orangered, fontcolor=orangered, penwidth=2",
      "color=magenta3, fontcolor=magenta3, penwidth=3",
  };
  std::string label = fmt::format("{} {}{}", edge.count, name_of(link.outcome), owners_line(link.owners));
  size_t shown = 0;
  for (const std::string& example : edge.examples)
    label += "\\n" + (++shown > Edge::most_examples ? "…" : escaped(example));
  return fmt::format("  n{} -> n{} [class=\"{}\", {}, label=\"{}\"];\n", link.from, link.to, name_of(link.outcome),
                     styles.at(static_cast<size_t>(link.outcome)), label);
}

}  // namespace

std::string to_dot(const Graph& graph) {
  std::string text =
      "digraph papc {\n  rankdir=LR;\n  node [fontname=Helvetica];\n  edge [fontname=Helvetica, fontsize=10];\n";
  if (graph.has_observing)
    text += "  label=\"papc was not enforcing for some or all of this (--observe)\";\n  labelloc=t;\n";
  for (size_t number = 0; number < graph.nodes.size(); ++number) text += statement_for(graph.nodes[number], number);
  // An owner's edges show no outcome, so those to one place are equal.
  std::set<std::string> statements;
  for (const Edge& edge : graph.edges) {
    if (const auto [statement, is_new] = statements.insert(statement_for(edge, graph)); is_new) text += *statement;
  }
  return text + "}\n";
}

}  // namespace papc::report
