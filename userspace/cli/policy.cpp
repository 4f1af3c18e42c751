#include "policy/policy.h"

#include <fmt/core.h>
#include <pwd.h>

#include "base/text.h"
#include "cli/requests.h"

namespace papc::cli {

std::string home_of(uint32_t uid) {
  const passwd* account = getpwuid(uid);
  return account != nullptr ? account->pw_dir : "";
}

int policy_check(const Common& common, const std::string& file) {
  const Policy policy = load_policy(file);
  const nlohmann::ordered_json counts{{"owners", policy.owners.size()}, {"principals", policy.principals.size()},
                                      {"places", policy.places.size()}, {"peers", policy.peers.size()},
                                      {"items", policy.items.size()},   {"servers", policy.servers.size()}};
  if (common.json) {
    nlohmann::ordered_json summary{{"file", printable(policy.file)}, {"warnings", policy.warnings}};
    summary.update(counts);
    fmt::print("{}\n", summary.dump());
    return 0;
  }
  for (const std::string& warning : policy.warnings) fmt::print(stderr, "warning: {}\n", warning);
  std::string summary;
  for (const auto& [key, count] : counts.items()) {
    summary += fmt::format("{}{} {}", summary.empty() ? "" : ", ", count.get<size_t>(),
                           key.substr(0, key.size() - (count == 1 ? 1 : 0)));
  }
  fmt::print("{} is valid: {}\n", printable(file), summary);
  return 0;
}

}  // namespace papc::cli
