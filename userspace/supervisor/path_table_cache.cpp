#include "supervisor/path_table_cache.h"

#include <fmt/core.h>

#include "base/error.h"
#include "labeling/policy_paths.h"

namespace papc {
namespace {

// Labelled places with up to this many files are scanned for hard links at every launch, and larger ones at the first.
constexpr size_t max_rescanned_file_count = 2000;
constexpr size_t max_variant_count = 32;

void require_complete(const std::string& error) {
  if (error.empty()) return;
  throw Error("the files of a labelled place cannot all be found, since " + error,
              "Make the place readable by root, or move it");
}

}  // namespace

bool PathTableCache::is_scan_reusable() {
  return scan_ && scan_->files > max_rescanned_file_count &&
         std::ranges::none_of(scan_->skipped_mount_points,
                              [this](const std::string& point) { return host_.is_reachable(point); });
}

std::shared_ptr<const PathTable> PathTableCache::get_current_table(const std::string& home) {
  SymlinkResolver resolver(host_);
  if (std::exchange(home_, home) != home || (table_ && !table_->has_current_links(resolver, stamps_))) invalidate_all();
  std::optional<PathTable> next;
  if (!table_ || has_mount_change_) {
    stamps_.clear();
    const std::vector<PathRule> own_rules{{context_.state_path, {0, PAPC_IS_HIDDEN}},
                                          {context_.socket_path, {}, papc_peer{0, PAPC_ANY_LABEL, PAPC_PEER_LISTED}}};
    next = places_of(context_.policy, home, own_rules, host_.get_table(), std::move(resolver));
    require_complete(next->get_resolution_error());
  }
  if (!is_scan_reusable()) {
    scan_.reset();
    const PathTable& table = next ? *next : *table_;
    require_exact_case(table, host_);
    HardLinkScan scan = scan_hard_links(table, host_.get_table(), host_);
    require_complete(scan.error);
    fifos_ = scan.fifos;
    has_labelled_names_ = scan.has_labelled_names;
    scan_ = std::move(scan);
  }
  const LinkedFiles& linked = scan_.value().linked;
  if (!next && table_->linked() != linked) next = *table_;
  if (next) {
    next->set_linked(linked);
    table_ = std::make_shared<const PathTable>(std::move(*next));
    has_mount_change_ = false;
  }
  return table_;
}

std::shared_ptr<const PathTable> PathTableCache::add_own_rules(const std::shared_ptr<const PathTable>& table,
                                                               const std::vector<PathRule>& rules) {
  if (std::exchange(variant_base_, table) != table || variants_.size() > max_variant_count) variants_.clear();
  std::string key;
  for (const PathRule& rule : rules) key += fmt::format("{} {} {}\n", rule.path, rule.place.label, rule.place.flags);
  auto& variant = variants_[key];
  if (!variant) {
    PathTable copy = *table;
    copy.add_leaves(rules, host_.get_table());
    variant = std::make_shared<const PathTable>(std::move(copy));
  }
  return variant;
}

// The scan has never entered another user's mount, and is_scan_reusable() notices when one is removed.
void PathTableCache::invalidate(const std::vector<Mount>& changed_mounts) {
  for (const Mount& mount : changed_mounts) {
    if (!table_ || !table_->depends_on_any({&mount, 1})) continue;
    has_mount_change_ = true;
    if (!host_.is_foreign(mount)) scan_.reset();
  }
}

void PathTableCache::invalidate_all() {
  table_.reset();
  scan_.reset();
}

}  // namespace papc
