// The daemon's state on disk. Root owns it, and one daemon at a time holds it.
#pragma once

#include <string>

#include "base/credentials.h"
#include "base/fd.h"

namespace papc {

class StateDirectory {
 public:
  explicit StateDirectory(const std::string& path);

  const std::string& path() const { return path_; }
  // The one directory that the mediator owns, and is confined to.
  std::string create_store(const Account& mediator) const;
  // Whether the store has ever been complete. The evidence is outside the store, so it outlasts the store's deletion.
  bool was_initialized() const;
  void mark_initialized() const;
  int get_lock_fd() const { return lock_.get(); }

 private:
  std::string path_;
  Fd lock_;
};

}  // namespace papc
