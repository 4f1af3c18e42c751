// What only a walk over the labelled places can find.
#pragma once

#include <string>
#include <vector>

#include "labeling/path_table.h"

namespace papc {

struct HardLinkScan {
  LinkedFiles linked;
  std::vector<std::string> fifos;
  // A labelled place is writable, or is a directory whose names are not public. So a link or a path can hold its data.
  bool has_labelled_names = false;
  size_t files = 0;
  std::set<std::string> skipped_mount_points;  // of the unreachable mounts that hold labelled files
  std::string error;                           // the first failure that left the walk incomplete, or ""
};

HardLinkScan scan_hard_links(const PathTable& places, const MountTable& mounts,
                             PathAccess& access = get_unrestricted_access());

// Throws if a label could be dodged by spelling its path in another letter case.
void require_exact_case(const PathTable& places, PathAccess& access = get_unrestricted_access());

}  // namespace papc
