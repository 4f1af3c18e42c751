// Opens a path as root without lending root's access to a user who controls part of that path.
#pragma once

#include <string>

#include "base/fd.h"

namespace papc::policy {

// A user controls a path by owning its file, or a directory or symbolic link that resolving it passes through. A
// directory that other users can modify adds an account with no rights of its own, unless a user owns a later
// component.
enum class AccessCheck {
  always,     // each controlling user must be able to open the file
  if_linked,  // only if a user could have made one of the symbolic links followed, or the file has several hard links
};

// For a caller that is not root, this is open(2). `action` names the operation in errors.
Fd open_safely(const std::string& path, int flags, AccessCheck access_check, const std::string& action);

}  // namespace papc::policy
