// The kernel's array of compartment states, and the reservations that keep workers from sharing a slot.
#pragma once

#include <atomic>
#include <memory>

#include "ipc/supervisor_requests.h"

namespace papc {

// It is created before any worker is forked, and all of its state is in shared memory.
class SlotTable {
 public:
  explicit SlotTable(int compartments_map);

  // Resets the slot of the cgroup `id` and reserves it, for as long as the result lives. Null if it is in use. The
  // kernel ignores the slot until its id is set.
  std::shared_ptr<papc_compartment> reserve_slot(uint64_t id, ipc::WorkerId worker);
  // For a worker that has exited.
  void release_slots(ipc::WorkerId worker);
  size_t count_reserved_slots() const;
  // Returns the first of `count` consecutive ids for the lsm engine's tables, which no worker has used.
  uint32_t allocate_table_ids(uint32_t count) { return shared_->last_table_id.fetch_add(count) + 1; }

 private:
  struct SharedState {
    std::array<std::atomic<ipc::WorkerId>, PAPC_SLOTS> owners;
    std::atomic<uint32_t> last_table_id;
  };

  std::shared_ptr<std::array<papc_compartment, PAPC_SLOTS>> slots_;
  std::shared_ptr<SharedState> shared_;
};

}  // namespace papc
