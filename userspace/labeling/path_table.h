// What the policy says of every file on the host, by location, so that no second mount of a place escapes it.
#pragma once

#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "labeling/mount_table.h"
#include "labeling/symlink_resolver.h"
#include "policy/model/enforcement_policy.h"
#include "rule.h"

namespace papc {

// A rule for one absolute path: a place, one of papc's own files, or a Unix socket.
struct PathRule {
  std::string path;
  papc_place place{};
  std::optional<papc_peer> peer;
};

papc_peer rule_for(const Peer& peer);

// The policy's places and Unix peers, as they are for a caller whose home is `home`.
std::vector<PathRule> path_rules(const EnforcementPolicy& policy, const std::string& home);

// Files that have names under different labels, by filesystem and inode, with the union of those labels.
using LinkedFiles = std::map<std::pair<uint32_t, uint64_t>, Label>;

// The result of SymlinkResolver::get_directory_stamp(), by path.
using DirectoryStamps = std::map<std::string, std::optional<DirectoryStamp>, std::less<>>;

class PathTable {
 public:
  struct Entry {
    papc_place place{};
    std::optional<papc_peer> peer;
    std::string origin;  // the path of the rule that gives `place`
  };

  PathTable(std::vector<PathRule> rules, SymlinkResolver& resolver);
  explicit PathTable(std::vector<PathRule> rules);

  // Takes effect at the next extend().
  void add(PathRule rule, SymlinkResolver& resolver);
  // Adds rules for canonical paths, at once. Unlike extend(), it takes no time in proportion to the table.
  void add_leaves(const std::vector<PathRule>& rules, const MountTable& mounts);
  // Applies the rules to these mounts too. What earlier tables gave stays, since a compartment keeps old mounts.
  void extend(const MountTable& mounts);
  // Likewise for what earlier mounts and links gave in `former`, where the rule's path is still listed.
  void keep_claims_of(const PathTable& former);
  void set_linked(LinkedFiles linked);

  papc_place at(const Location& location) const;
  papc_place at(const Location& location, uint64_t inode) const;
  // As at(), for a `location` from a descriptor's link in /proc, which may be that of a removed or replaced file.
  papc_place find_for_descriptor(Location location, uint64_t inode) const;
  // The path of the rule that gives at(), or "".
  std::string origin_at(Location location) const;
  // An unlisted socket counts as a service of the host.
  papc_peer peer_at(const Location& location) const;

  // Every rule's location, and every directory above one. A parent sorts before its children.
  const std::map<Location, Entry>& entries() const { return entries_; }
  // The entries strictly below `location`.
  std::ranges::subrange<std::map<Location, Entry>::const_iterator> list_entries_below(const Location& location) const;
  const LinkedFiles& linked() const { return linked_; }
  bool has_linked_files_on(uint32_t device) const;
  // The rules, each under its own path and under the one that its symbolic links lead to.
  const std::vector<PathRule>& rules() const { return rules_; }
  // Two tables of one version differ only by add_leaves().
  uint64_t get_version() const { return version_; }
  // Why the symbolic links in the path of a labelled or hidden rule could not be resolved, or "".
  const std::string& get_resolution_error() const { return resolution_error_; }
  bool has_entries_on(uint32_t device) const { return entries_.contains({device, "/"}); }
  bool has_labels_on(uint32_t device) const;
  // Whether each rule's path still resolves as it did when the rule was added. `stamps` is empty at the first call, and
  // lets later ones skip the directories that have not changed.
  bool has_current_links(SymlinkResolver& resolver, DirectoryStamps& stamps) const;
  // Whether adding or removing one of `mounts` could change what extend() gives.
  bool depends_on_any(std::span<const Mount> mounts) const;

 private:
  using Claims = std::set<std::pair<Location, size_t>>;  // the index of each rule that covers a location

  void add_anchors(std::string_view path, const MountTable& mounts, std::set<std::string_view>& visited);
  void apply_claim(const Location& location, size_t rule_index);
  void rebuild_entries();
  Entry& insert(const Location& location);

  std::vector<PathRule> rules_;
  std::vector<std::string> origins_;  // by rule: the path as the policy wrote it
  Claims claims_;
  std::set<Location> anchors_;
  std::map<Location, Entry> entries_;
  LinkedFiles linked_;
  std::string resolution_error_;
  uint64_t version_ = 0;
};

}  // namespace papc
