#include "mediation/release_call.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace papc {
namespace {

using nlohmann::json;

constexpr ptrdiff_t deepest_argument = 8;

struct Unlisted {
  std::string pointer;
};

class Releaser {
 public:
  Releaser(const Policy& policy, const Server& server, const Tool& tool, const std::set<std::string>& known_keys,
           const std::string& words)
      : policy_(policy), server_(server), tool_(tool), known_keys_(known_keys), words_(words) {}

  json release(const json& value, const std::string& pointer) {
    if (value.is_object() && std::ranges::count(pointer, '/') < deepest_argument) {
      json released = json::object();
      for (const auto& [key, member] : value.items()) {
        const std::string inner = pointer + (json::json_pointer() / key).to_string();
        if (unknown_name_.empty() && !known_keys_.contains(key) && !is_in_profile(inner)) unknown_name_ = inner;
        released[key] = release(member, inner);
      }
      return released;
    }
    // The depth of a nest of lists could spell a secret too.
    if (value.is_array() && !pointer.ends_with("/*"))
      return value.empty() ? value : json::array({release(value.front(), pointer + "/*")});
    if (std::ranges::contains(server_.release_values, value.dump())) return value;
    if (value.is_string() && std::ranges::contains(tool_.payload, pointer)) return words_;
    if (value.is_string() && pointer == tool_.recipient && policy_.principal_index(value.get<std::string>()))
      return value;
    throw Unlisted{pointer};
  }

  // A pointer to the first argument that neither the server nor the profile declares, or "".
  const std::string& get_unknown_name() const { return unknown_name_; }

 private:
  bool is_in_profile(const std::string& pointer) const {
    const auto leads_to = [&](const std::string& listed) {
      return listed == pointer || listed.starts_with(pointer + "/");
    };
    return std::ranges::any_of(tool_.payload, leads_to) || std::ranges::any_of(tool_.target, leads_to) ||
           (tool_.recipient && leads_to(*tool_.recipient));
  }

  const Policy& policy_;
  const Server& server_;
  const Tool& tool_;
  const std::set<std::string>& known_keys_;
  const std::string& words_;
  std::string unknown_name_;
};

}  // namespace

ReleasedArguments release_arguments(const Policy& policy, const Server& server, const Tool& tool,
                                    std::string_view arguments, const std::set<std::string>& known_keys,
                                    const std::string& words) {
  const json given = arguments.empty() ? json::object() : json::parse(arguments, nullptr, false);
  if (!given.is_object()) return {.unlisted = "/"};
  try {
    Releaser releaser(policy, server, tool, known_keys, words);
    const json released = releaser.release(given, "");
    if (!releaser.get_unknown_name().empty()) return {.unlisted = releaser.get_unknown_name(), .is_unknown_name = true};
    return {released.dump()};
  } catch (const Unlisted& argument) {
    return {.unlisted = argument.pointer};
  }
}

std::string canonical_json(std::string_view text) {
  const json value = json::parse(text, nullptr, false);
  return value.is_discarded() ? std::string(text) : value.dump();
}

}  // namespace papc
