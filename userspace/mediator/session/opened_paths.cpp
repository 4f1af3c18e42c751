#include "mediator/session/opened_paths.h"

#include "base/text.h"

namespace papc {
namespace {

constexpr int probes = 3;
constexpr int probe_bits = 64 / probes;

uint64_t at_or_below(std::string_view path) { return std::hash<std::string_view>()(path); }
uint64_t moved_to(std::string_view path) { return ~at_or_below(path); }

}  // namespace

void OpenedPaths::insert(uint64_t hash) {
  for (int probe = 0; probe < probes; ++probe, hash >>= probe_bits) bits_.set(hash % bits_.size());
}

bool OpenedPaths::contains(uint64_t hash) const {
  for (int probe = 0; probe < probes; ++probe, hash >>= probe_bits) {
    if (!bits_.test(hash % bits_.size())) return false;
  }
  return true;
}

void OpenedPaths::add(std::string_view path, bool is_new_name) {
  if (!path.starts_with('/')) return;
  insert(at_or_below(path));
  if (is_new_name) insert(moved_to(path));
  if (parent_of(path) == last_directory_) return;
  last_directory_ = parent_of(path);
  while (path != "/") insert(at_or_below(path = parent_of(path)));
}

bool OpenedPaths::may_have_any_within(std::string_view path) const {
  bool found = contains(at_or_below(path));
  while (!found && path != "/") found = contains(moved_to(path = parent_of(path)));
  return found;
}

}  // namespace papc
