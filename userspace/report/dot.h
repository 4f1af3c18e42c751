// The flow graph in Graphviz's DOT language.
#pragma once

#include "report/graph.h"

namespace papc::report {

std::string to_dot(const Graph& graph);

}  // namespace papc::report
