#include "enforcement/slot_table.h"

#include <algorithm>

#include "base/shared_mapping.h"

namespace papc {

SlotTable::SlotTable(int compartments_map)
    : slots_(map_shared<std::array<papc_compartment, PAPC_SLOTS>>(compartments_map)),
      shared_(map_shared<SharedState>(-1)) {}

std::shared_ptr<papc_compartment> SlotTable::reserve_slot(uint64_t id, ipc::WorkerId worker) {
  std::atomic<ipc::WorkerId>& owner = shared_->owners.at(id % PAPC_SLOTS);
  if (ipc::WorkerId none{}; !owner.compare_exchange_strong(none, worker)) return nullptr;
  papc_compartment& slot = slots_->at(id % PAPC_SLOTS);
  std::atomic_ref(slot.id).store(0);  // sockets of the slot's last compartment may still be sending
  slot = {};
  return {&slot, [&owner](papc_compartment*) { owner = ipc::WorkerId{}; }};
}

void SlotTable::release_slots(ipc::WorkerId worker) {
  for (std::atomic<ipc::WorkerId>& owner : shared_->owners) {
    if (owner == worker) owner = ipc::WorkerId{};
  }
}

size_t SlotTable::count_reserved_slots() const {
  return std::ranges::count_if(shared_->owners, [](const auto& owner) { return owner != ipc::WorkerId{}; });
}

}  // namespace papc
