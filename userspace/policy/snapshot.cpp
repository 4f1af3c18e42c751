#include "policy/snapshot.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "policy/compile.h"
#include "policy/source.h"

namespace papc {
namespace {

std::vector<std::string> owners_by_bit(const Policy& policy) {
  std::vector<std::string> names(policy.owners.size());
  std::ranges::transform(policy.owners, names.begin(), &Owner::name);
  return names;
}

}  // namespace

Snapshot take_snapshot(const std::string& file, std::vector<std::string> owner_names) {
  policy::Source source(policy::read_source(file), file);
  policy::Setting setting{.owners_by_bit = std::move(owner_names)};
  Snapshot snapshot{source.compile(setting)};
  nlohmann::json::to_cbor({{"file", snapshot.policy.file},
                           {"text", source.text()},
                           {"owners", owners_by_bit(snapshot.policy)},
                           {"values", setting.values},
                           {"value_files", snapshot.policy.value_files},
                           {"warnings", snapshot.policy.warnings}},
                          snapshot.bytes);
  return snapshot;
}

Policy load_snapshot(std::string_view bytes) {
  auto snapshot = nlohmann::json::from_cbor(bytes);
  policy::Setting setting{snapshot.at("owners"), snapshot.at("values"), true};
  Policy policy =
      policy::Source(std::move(snapshot.at("text").get_ref<std::string&>()), snapshot.at("file")).compile(setting);
  snapshot.at("value_files").get_to(policy.value_files);
  snapshot.at("warnings").get_to(policy.warnings);
  return policy;
}

}  // namespace papc
