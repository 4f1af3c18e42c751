// Identifies the file that a path argument of a tool call leads to, with the credentials of this process.
#pragma once

#include "labeling/path_table.h"

namespace papc {

struct TargetFile {
  std::string path;  // canonical
  papc_place place{};
  std::string content_hash;  // "unknown" if it was not read; "" if the file is missing or empty
  std::string identity;      // equal for hard links of one file; "" if the file is missing
};

// Throws if `path` cannot be resolved.
TargetFile examine_target_file(std::string_view path, const PathTable& paths, const MountTable& mounts);

}  // namespace papc
