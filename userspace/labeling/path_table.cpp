#include "labeling/path_table.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <system_error>

#include "base/error.h"
#include "base/text.h"
#include "base/worker.h"

namespace papc {
namespace {

std::string expand_rule_path(const std::string& path, const std::string& home) {
  if (path.starts_with('~') && !home.starts_with('/')) {
    throw Error("the policy lists " + printable(path) + ", and this user has no home directory",
                "Give the user an account with one");
  }
  return expand_home(path, home);
}

uint32_t traits_of(Zone zone, bool screen) {
  return (zone == Zone::shared ? PAPC_SHARED : 0) | (zone == Zone::external ? PAPC_EXTERNAL : 0) |
         (screen ? PAPC_SCREENED : 0);
}

// Two rules for one location: readers take on both labels, and a writer must suit both.
papc_place merge(papc_place a, papc_place b) {
  constexpr uint32_t permissions = PAPC_WRITABLE | PAPC_PUBLIC_NAMES | PAPC_QUIET;
  const uint32_t shared = a.label == b.label ? a.flags & b.flags & permissions : 0;
  return {a.label | b.label, ((a.flags | b.flags) & ~permissions) | shared};
}

// The same files show in an overlay and in its layers.
void add_claim(const Location& location, size_t rule, const std::vector<const Mount*>& overlays,
               const MountTable& mounts, std::set<std::pair<Location, size_t>>& claims) {
  claims.emplace(location, rule);
  for (const Mount* overlay : overlays) {
    for (const std::string& layer : overlay->layers) {
      const Location base = mounts.locate(layer);
      if (location.device == overlay->root.device) {
        if (access(layer.c_str(), F_OK) == 0)
          claims.insert({{base.device, rebase(location.path, "/", base.path)}, rule});
      } else if (location.device == base.device && is_within(location.path, base.path)) {
        claims.insert({{overlay->root.device, rebase(location.path, base.path, "/")}, rule});
      } else if (location.device == base.device && is_within(base.path, location.path) && overlay->point != "/") {
        claims.insert({{overlay->root.device, "/"}, rule});
      }
    }
  }
}

std::vector<const Mount*> list_overlays(const MountTable& mounts) {
  std::vector<const Mount*> overlays;
  for (const auto& [point, mount] : mounts.mounts()) {
    if (!mount.layers.empty()) overlays.push_back(&mount);
  }
  return overlays;
}

uint64_t allocate_version() {
  static std::atomic<uint64_t> last_version;
  return ++last_version;
}

bool is_protected(const papc_place& place) { return place.label != 0 || (place.flags & PAPC_IS_HIDDEN) != 0; }

}  // namespace

papc_peer rule_for(const Peer& peer) {
  return {peer.label.bits(), peer.accepts.bits(), PAPC_PEER_LISTED | traits_of(peer.zone, peer.screen), peer.prefix};
}

std::vector<PathRule> path_rules(const EnforcementPolicy& policy, const std::string& home) {
  std::vector<PathRule> rules;
  for (const Place& place : policy.places) {
    const uint32_t flags = PAPC_LISTED | (place.writable ? PAPC_WRITABLE : 0) |
                           (place.public_names ? PAPC_PUBLIC_NAMES : 0) | (place.audit_reads ? PAPC_AUDIT_READS : 0);
    rules.push_back(
        {expand_rule_path(place.path, home), {place.label.bits(), flags | traits_of(place.zone, place.screen)}});
  }
  for (const Peer& peer : policy.peers) {
    if (peer.kind != Peer::Kind::unix_socket) continue;
    rules.push_back({expand_rule_path(peer.name, home), {}, rule_for(peer)});
  }
  return rules;
}

PathTable::PathTable(std::vector<PathRule> rules, SymlinkResolver& resolver) {
  for (PathRule& rule : rules) add(std::move(rule), resolver);
}

PathTable::PathTable(std::vector<PathRule> rules) {
  SymlinkResolver resolver;
  for (PathRule& rule : rules) add(std::move(rule), resolver);
}

void PathTable::add(PathRule rule, SymlinkResolver& resolver) {
  const auto real = resolver.resolve_path(rule.path);
  if (!real && is_protected(rule.place) && !is_absent_error(real.error())) {
    resolution_error_ =
        "realpath(\"" + printable(rule.path) + "\") failed: " + std::generic_category().message(real.error());
  }
  if (real && *real != rule.path) {
    rules_.push_back({*real, rule.place, rule.peer});
    origins_.push_back(rule.path);
  }
  origins_.push_back(rule.path);
  rules_.push_back(std::move(rule));
}

// add() stores a rule's resolved path, if it differs, just before the path that the policy wrote.
bool PathTable::has_current_links(SymlinkResolver& resolver, DirectoryStamps& stamps) const {
  const DirectoryStamps former_stamps = std::exchange(stamps, {});
  std::string_view directory;
  bool is_unchanged = false;
  for (size_t index = 0, lookup_count = 0; index < rules_.size(); ++index) {
    if (parent_of(origins_[index]) != directory) {
      directory = parent_of(origins_[index]);
      auto [stamp, is_new] = stamps.try_emplace(std::string(directory));
      if (is_new) stamp->second = resolver.get_directory_stamp(directory);
      const auto former = former_stamps.find(directory);
      is_unchanged = stamp->second && former != former_stamps.end() && former->second == stamp->second;
    }
    if (is_unchanged && rules_[index].path == origins_[index]) continue;
    if (++lookup_count % 32 == 0) give_way();
    const auto real = resolver.resolve_path(origins_[index]);
    if (!real && is_protected(rules_[index].place) && !is_absent_error(real.error())) return false;
    if ((real ? *real : origins_[index]) != rules_[index].path) return false;
    if (rules_[index].path != origins_[index]) ++index;
  }
  return true;
}

bool PathTable::depends_on_any(std::span<const Mount> mounts) const {
  return std::ranges::any_of(mounts, [this](const Mount& mount) {
    return !mount.layers.empty() || has_entries_on(mount.root.device) ||
           std::ranges::any_of(rules_, [&](const PathRule& rule) {
             return is_within(rule.path, mount.point) || is_within(mount.point, rule.path);
           });
  });
}

bool PathTable::has_labels_on(uint32_t device) const {
  for (auto entry = entries_.find({device, "/"}); entry != entries_.end() && entry->first.device == device; ++entry) {
    if (is_protected(entry->second.place)) return true;
  }
  return false;
}

auto PathTable::list_entries_below(const Location& location) const
    -> std::ranges::subrange<std::map<Location, Entry>::const_iterator> {
  const std::string prefix = location.path == "/" ? "" : location.path;
  static_assert('/' + 1 == '0');
  return {entries_.upper_bound({location.device, prefix + "/"}), entries_.lower_bound({location.device, prefix + "0"})};
}

bool PathTable::has_linked_files_on(uint32_t device) const {
  const auto first = linked_.lower_bound({device, 0});
  return first != linked_.end() && first->first.first == device;
}

void PathTable::keep_claims_of(const PathTable& former) {
  std::map<std::pair<std::string_view, bool>, size_t> listed;
  for (size_t i = 0; i < rules_.size(); ++i) listed.try_emplace({origins_[i], rules_[i].peer.has_value()}, i);
  for (const auto& [location, i] : former.claims_) {
    const auto same = listed.find({former.origins_[i], former.rules_[i].peer.has_value()});
    if (same != listed.end()) claims_.emplace(location, same->second);
  }
}

PathTable::Entry& PathTable::insert(const Location& location) {
  if (const auto found = entries_.find(location); found != entries_.end()) return found->second;
  Entry entry;
  if (location.path != "/") {
    Entry& parent = insert({location.device, std::string(parent_of(location.path))});
    parent.place.flags |= PAPC_IS_ANCESTOR;
    entry = {{parent.place.label, parent.place.flags & PAPC_INHERITED_FLAGS}, {}, parent.origin};
  }
  return entries_[location] = std::move(entry);
}

void PathTable::add_anchors(std::string_view path, const MountTable& mounts, std::set<std::string_view>& visited) {
  while (path != "/" && visited.insert(path = parent_of(path)).second) anchors_.insert(mounts.locate(path));
}

void PathTable::extend(const MountTable& mounts) {
  const std::vector<const Mount*> overlays = list_overlays(mounts);
  std::multimap<std::string_view, size_t> places;
  std::set<std::string_view> visited;
  for (size_t i = 0; i < rules_.size(); ++i) {
    if (!rules_[i].peer) places.emplace(rules_[i].path, i);
    add_claim(mounts.locate(rules_[i].path), i, overlays, mounts, claims_);
    add_anchors(rules_[i].path, mounts, visited);
  }
  for (const auto& [point, mount] : mounts.mounts()) {
    if (is_kernel_path(point)) continue;
    std::string_view above = point;
    while (above != "/" && !places.contains(above)) above = parent_of(above);
    for (auto [rule, end] = places.equal_range(above); rule != end; ++rule)
      add_claim(mount.root, rule->second, overlays, mounts, claims_);
  }
  rebuild_entries();
}

void PathTable::add_leaves(const std::vector<PathRule>& rules, const MountTable& mounts) {
  Claims claims;
  std::set<std::string_view> visited;
  for (const PathRule& rule : rules) {
    add_claim(mounts.locate(rule.path), rules_.size(), list_overlays(mounts), mounts, claims);
    add_anchors(rule.path, mounts, visited);
    origins_.push_back(rule.path);
    rules_.push_back(rule);
  }
  claims_.insert_range(claims);
  // An existing entry may have descendants, which inherit from it.
  if (std::ranges::any_of(claims, [this](const auto& claim) { return entries_.contains(claim.first); }))
    return rebuild_entries();
  for (const auto& [location, index] : claims) apply_claim(location, index);
  for (const std::string_view path : visited) insert(mounts.locate(path)).place.flags |= PAPC_IS_ANCESTOR;
}

void PathTable::set_linked(LinkedFiles linked) {
  linked_ = std::move(linked);
  version_ = allocate_version();
}

void PathTable::rebuild_entries() {
  version_ = allocate_version();
  entries_.clear();
  for (const auto& [location, index] : claims_) apply_claim(location, index);
  for (const Location& location : anchors_) insert(location).place.flags |= PAPC_IS_ANCESTOR;
}

void PathTable::apply_claim(const Location& location, size_t rule_index) {
  const PathRule& rule = rules_[rule_index];
  const std::string& origin = origins_[rule_index];
  Entry& entry = insert(location);
  // The innermost place wins only over one that the policy put it in. Reached in any other way, both apply.
  const bool is_nested = entry.origin.empty() || (is_within(origin, entry.origin) && origin != entry.origin);
  if (rule.peer) {
    entry.peer = rule.peer;
  } else {
    entry.place = is_nested ? rule.place : merge(entry.place, rule.place);
    entry.origin = origin;
  }
  entry.place.flags |= PAPC_IS_ROOT;
}

papc_place PathTable::at(const Location& location) const {
  if (const auto exact = entries_.find(location); exact != entries_.end()) return exact->second.place;
  for (Location above = location; above.path.size() > 1;) {
    above.path.resize(parent_of(above.path).size());
    if (const auto found = entries_.find(above); found != entries_.end()) {
      return {found->second.place.label, found->second.place.flags & PAPC_INHERITED_FLAGS};
    }
  }
  return {};
}

papc_place PathTable::at(const Location& location, uint64_t inode) const {
  const auto linked = linked_.find({location.device, inode});
  return linked == linked_.end() ? at(location) : papc_with_links(at(location), linked->second.bits());
}

// The kernel appends a suffix to the path of a removed file, but a name may end the same way. Both readings count.
papc_place PathTable::find_for_descriptor(Location location, uint64_t inode) const {
  constexpr std::string_view suffix = " (deleted)";
  const papc_place literal = at(location, inode);
  if (!location.path.ends_with(suffix)) return literal;
  location.path.resize(location.path.size() - suffix.size());
  const papc_place former = find_for_descriptor(std::move(location), inode);
  return (former.flags & PAPC_IS_ROOT) != 0 ? former : literal;
}

std::string PathTable::origin_at(Location location) const {
  while (!entries_.contains(location) && location.path != "/") location.path.resize(parent_of(location.path).size());
  return entries_.contains(location) ? entries_.at(location).origin : "";
}

papc_peer PathTable::peer_at(const Location& location) const {
  const auto found = entries_.find(location);
  return found != entries_.end() && found->second.peer ? *found->second.peer : papc_peer{.flags = PAPC_PEER_HOST};
}

}  // namespace papc
