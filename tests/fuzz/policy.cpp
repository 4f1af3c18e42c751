// Any file is refused with a position and a printable cause, or gives a policy that the daemon can use. How it was
// saved changes neither.
#include "policy/policy.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "fuzz.h"
#include "mediation/decision_engine.h"

using namespace papc;
using fuzz::require;

namespace {

std::optional<Policy> load(const std::string& text) {
  try {
    return parse_policy(text, "/p");
  } catch (const Error& error) {
    const std::string_view message = error.what();
    require(message.starts_with("/p:"), "a fault says where it is");
    require(is_utf8(message) && std::ranges::none_of(message, [](uint8_t c) { return c < ' ' && c != '\n'; }),
            "a fault is printable");
    return {};
  }
}

void require_usable(const Policy& policy) {
  Label all;
  for (unsigned owner = 0; owner < policy.owners.size(); ++owner) all |= Label::of_owner(owner);
  std::set<std::string> paths;
  for (const Place& place : policy.places) {
    require(place.label.within(all), "a label names owners");
    require(place.path.starts_with('/') || place.path == "~" || place.path.starts_with("~/"), "a path is absolute");
    require(std::filesystem::path(place.path).lexically_normal() == place.path, "a path is normal");
    require(!place.path.contains('\0'), "the kernel can be given a path whole");
    require(paths.insert(place.path).second, "a path has one label");
  }
  for (const Peer& peer : policy.peers) require(peer.label.within(all) && peer.prefix <= 128, "a peer is in range");
  for (const Principal& principal : policy.principals)
    require(is_name(principal.name) && principal.clearance.within(all), "a principal is in range");

  const Detector detector(policy.items);
  for (const Item& item : policy.items) {
    require(item.owner < policy.owners.size(), "an item has an owner");
    for (const std::string& value : item.values)
      require(!detector.find_in_text(" " + value + " ").empty(), "a value that is accepted is found");
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(fuzz::as_text(data, size));
  // This key, however it is spelt, would have the fuzzer open any of the host's files.
  for (const char* part : {"values_from", "\\u005", "\\u006", "\\u007"}) {
    if (text.contains(part)) return -1;
  }
  const std::optional<Policy> policy = load(text);
  if (policy) require_usable(*policy);
  if (text.starts_with("\ufeff")) return 0;
  std::string saved = "\ufeff// saved on Windows\r\n";
  for (const char c : text) saved += c == '\n' ? "\r\n" : std::string(1, c);
  require(load(saved).has_value() == policy.has_value(), "a byte order mark, a comment and CRLF change nothing");
  return 0;
}
