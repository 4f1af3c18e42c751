// What to match in order to find items.
#pragma once

#include "matching/matcher.h"
#include "policy/policy.h"

namespace papc::policy {

// The terms point into `items`, and have their indexes for ids.
inline match::Terms terms_of(const std::vector<Item>& items) {
  match::Terms terms;
  for (unsigned index = 0; index < items.size(); ++index) {
    for (const std::string& value : items[index].values) terms.values.push_back({value, index});
    if (!items[index].pattern.empty()) terms.patterns.push_back({items[index].pattern, index});
  }
  return terms;
}

}  // namespace papc::policy
