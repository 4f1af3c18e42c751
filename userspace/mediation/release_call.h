// A tool call's arguments, rebuilt so that nothing that the model composed is in them.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "policy/policy.h"

namespace papc {

struct ReleasedArguments {
  std::string json;
  std::string unlisted;  // set in place of `json`: a pointer to an argument that is not among the release values
  bool is_unknown_name = false;  // every value is listed, and `unlisted` is an argument that is not in `known_keys`
};

// Each payload becomes `words`, and each list keeps only its first element, since its length could spell a secret.
// `known_keys` are the arguments that the server has declared.
ReleasedArguments release_arguments(const Policy& policy, const Server& server, const Tool& tool,
                                    std::string_view arguments, const std::set<std::string>& known_keys,
                                    const std::string& words);

// Equal for two spellings of one JSON value.
std::string canonical_json(std::string_view json);

}  // namespace papc
