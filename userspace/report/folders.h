// The audit names files, not places, and a graph of files is unreadable. This finds a few folders that cover them.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace papc::report {

// Maps each of `folders`, which are absolute and distinct, to itself or an ancestor, with at most `most` different
// results. The widest trees are folded first.
std::map<std::string, std::string> group_folders(const std::vector<std::string>& folders, size_t most);

}  // namespace papc::report
