#include "setup/place_labels.h"

#include <filesystem>

#include "base/text.h"

namespace papc::setup {

PlaceLabels labels_of(const Policy& policy, const std::string& home) {
  PlaceLabels places;
  for (const Place& place : policy.places) {
    if (place.path.starts_with('~') && home.empty()) continue;
    const std::string path = expand_home(place.path, home);
    places[path] |= place.label;
    std::error_code unreachable;
    if (const std::string real = std::filesystem::weakly_canonical(path, unreachable); !unreachable)
      places[real] |= place.label;
  }
  return places;
}

const PlaceLabels::value_type* innermost(const PlaceLabels& places, std::string_view path) {
  for (;; path = parent_of(path)) {
    if (const auto place = places.find(path); place != places.end()) return &*place;
    if (path == "/") return nullptr;
  }
}

}  // namespace papc::setup
