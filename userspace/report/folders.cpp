#include "report/folders.h"

#include <algorithm>

#include "base/text.h"

namespace papc::report {
namespace {

using Members = std::vector<std::string_view>;

struct Group {
  std::string_view root;
  std::map<std::string_view, Members> branches;  // by the name below the root, which is "" for the root itself
};

Group group_of(const Members& members) {
  Group group{members.front(), {}};
  for (const std::string_view member : members) {
    while (!is_within(member, group.root)) group.root = parent_of(group.root);
  }
  for (const std::string_view member : members) {
    const std::string_view below = member.substr(group.root.size());
    group.branches[below.substr(0, below.find('/', 1))].push_back(member);
  }
  return group;
}

}  // namespace

std::map<std::string, std::string> group_folders(const std::vector<std::string>& folders, size_t most) {
  if (folders.empty()) return {};
  std::vector<Group> groups{group_of({folders.begin(), folders.end()})};
  for (;;) {
    const auto width = [](const Group& group) { return group.branches.size() > 1 ? group.branches.size() : SIZE_MAX; };
    const auto narrowest = std::ranges::min_element(groups, {}, width);
    if (width(*narrowest) > most - groups.size() + 1) break;
    const Group divided = std::move(*narrowest);
    groups.erase(narrowest);
    for (const auto& [name, members] : divided.branches) groups.push_back(group_of(members));
  }

  std::map<std::string, std::string> roots;
  for (const Group& group : groups) {
    for (const auto& [name, members] : group.branches) {
      for (const std::string_view member : members) roots.emplace(member, group.root);
    }
  }
  return roots;
}

}  // namespace papc::report
