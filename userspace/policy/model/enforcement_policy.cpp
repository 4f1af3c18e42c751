#include "policy/model/enforcement_policy.h"

#include <fmt/format.h>

#include <algorithm>

namespace papc {

std::vector<std::string> EnforcementPolicy::names(Label label) const {
  std::vector<std::string> found;
  for (unsigned index = 0; index < owners.size(); ++index) {
    if (Label::of_owner(index).within(label) && !owners[index].name.empty()) found.push_back(owners[index].name);
  }
  std::ranges::sort(found);
  return found;
}

std::string EnforcementPolicy::join(Label label, std::string_view separator) const {
  return label.empty() ? "" : fmt::format("{}", fmt::join(names(label), separator));
}

std::optional<Label> EnforcementPolicy::owner_label(std::string_view name) const {
  const auto found = std::ranges::find(owners, name, &Owner::name);
  if (found == owners.end() || name.empty()) return std::nullopt;
  return Label::of_owner(found - owners.begin());
}

std::optional<unsigned> EnforcementPolicy::principal_index(std::string_view name) const {
  const auto found = std::ranges::find(principals, name, &Principal::name);
  if (found == principals.end()) return std::nullopt;
  return found - principals.begin();
}

}  // namespace papc
