// Lets the init of an unlabelled compartment change files in unlabelled writable places with no query.
//
// Init performs those changes in a copy of the compartment's mount namespace. The copy's mounts have no fanotify mark,
// so an open there does not wait for the worker, and a raise makes them read-only as it does the originals.
#pragma once

#include <atomic>
#include <list>

#include "ipc/init_messages.h"
#include "isolation/compartment.h"

namespace papc {

class ChangeDelegator {
 public:
  ChangeDelegator(const Compartment& compartment, int flow_socket)
      : compartment_(compartment), flow_socket_(flow_socket) {}

  // Counts one change that init has queried and could have been delegated. Returns whether to delegate now.
  bool count_change();
  // `writable_mounts` has an O_PATH descriptor of each unlabelled writable mount, by mount id.
  std::optional<ipc::Delegation> create_delegation(const std::map<uint64_t, int>& writable_mounts);
  void revoke();
  // Revokes, and makes the copies read-only. False if one has a file open for writing.
  bool lock_copies();
  // The id of the mount that `mount_id` is a copy of, or else `mount_id`.
  uint64_t get_original(uint64_t mount_id) const;

 private:
  struct Copy {
    Fd mount_namespace;
    Fd root;
    std::map<uint64_t, Fd> writable_mounts;  // by the id of the original
    std::map<uint64_t, uint64_t> original_ids;
  };

  const Compartment& compartment_;
  int flow_socket_;
  size_t change_count_ = 0;  // since the last revocation
  Fd generation_file_;
  std::shared_ptr<std::atomic<uint32_t>> generation_;
  std::list<Copy> copies_;  // the current one, and earlier ones that still have writers
};

}  // namespace papc
