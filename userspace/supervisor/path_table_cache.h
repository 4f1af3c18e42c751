// Builds the path tables of one user, and reuses them while the policy, the mounts and the symbolic links are the same.
#pragma once

#include "labeling/hard_link_scan.h"
#include "supervisor/context.h"

namespace papc {

class PathTableCache {
 public:
  PathTableCache(const SupervisorContext& context, HostMounts& host) : context_(context), host_(host) {}

  // Returns the table for a caller whose home is `home`, as the host is now. Throws if it would be incomplete.
  std::shared_ptr<const PathTable> get_current_table(const std::string& home);
  // Returns `table` with the `rules` of one compartment's own files.
  std::shared_ptr<const PathTable> add_own_rules(const std::shared_ptr<const PathTable>& table,
                                                 const std::vector<PathRule>& rules);
  // These three are as of the last get_current_table(). The table is null if the policy or the mounts have changed
  // since.
  std::shared_ptr<const PathTable> get_last_table() const { return has_mount_change_ ? nullptr : table_; }
  const std::vector<std::string>& get_labelled_fifos() const { return fifos_; }
  bool has_labelled_names() const { return has_labelled_names_; }

  void invalidate(const std::vector<Mount>& changed_mounts);
  void invalidate_all();

 private:
  bool is_scan_reusable();

  const SupervisorContext& context_;
  HostMounts& host_;
  std::string home_;
  std::shared_ptr<const PathTable> table_;
  bool has_mount_change_ = false;
  std::optional<HardLinkScan> scan_;
  std::vector<std::string> fifos_;
  bool has_labelled_names_ = true;
  DirectoryStamps stamps_;  // as of the last check of table_'s links
  std::shared_ptr<const PathTable> variant_base_;
  std::map<std::string, std::shared_ptr<const PathTable>> variants_;  // by the paths and labels of their own rules
};

}  // namespace papc
