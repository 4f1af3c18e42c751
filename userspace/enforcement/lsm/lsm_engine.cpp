#include "enforcement/lsm/lsm_engine.h"

#include <bpf/bpf.h>
#include <linux/membarrier.h>
#include <sys/random.h>
#include <sys/syscall.h>

#include "base/error.h"

namespace papc {

std::optional<uint32_t> run_bpf_program(int program, const void* data, uint32_t size) {
  bpf_test_run_opts run{.sz = sizeof run, .data_in = data, .data_size_in = size};
  return bpf_prog_test_run_opts(program, &run) == 0 ? std::optional(run.retval) : std::nullopt;
}

void LsmEngine::attach_compartment(Compartment& compartment) {
  const auto slot = static_cast<uint32_t>(compartment.cgroup.id() % PAPC_SLOTS);
  const papc_lock nothing_held{};
  check(bpf_map_update_elem(fds_.locks_map, &slot, &nothing_held, BPF_F_LOCK), "reset a compartment's lock");
  check(getrandom(&compartment.state->secret, sizeof compartment.state->secret, 0), "get a random number");
  compartment.state->secret |= 1;  // an odd multiplier loses no bit
  update_compartment(compartment);
}

std::shared_ptr<const KernelTree> LsmEngine::find_or_create_tree(const std::shared_ptr<const PathTable>& paths) {
  if (latest_tree_ && latest_tree_->paths == paths) return latest_tree_;
  for (const auto& [id, tables] : tables_) {
    if (tables.current && tables.current->tree->paths == paths) return tables.current->tree;
  }
  return latest_tree_ = std::make_shared<const KernelTree>(fds_.children_map, slots_, paths);
}

// The table is stored before the mounts are added, so that the programs know each mount that can be reached.
void LsmEngine::update_compartment(Compartment& compartment) {
  // The programs need nothing from a filesystem. Only its labelled places must have been scanned for hard links.
  const auto holds_places = [&](const Mount& mount) { return compartment.paths->has_labels_on(mount.root.device); };
  MountNamespace& mounts = compartment.mounts.value();
  mounts.mask_unreachable_mounts(holds_places);
  if (!compartment.paths->linked().empty()) compartment.state->has_linked_files = 1;
  auto next = std::make_unique<KernelTable>(fds_.inodes_map, slots_.allocate_table_ids(1),
                                            find_or_create_tree(compartment.paths), mounts, host_.get_table());
  Tables& tables = tables_[compartment.id()];
  std::atomic_ref(compartment.state->previous_table).store(tables.current ? tables.current->id : 0);
  std::atomic_ref(compartment.state->table).store(next->id);
  tables.previous = std::exchange(tables.current, std::move(next));
  mounts.sync_host_mounts({}, holds_places, [](int, const Mount&) {});
}

void LsmEngine::raise_label(Compartment& compartment, Label label, RaiseQueue::Done done) {
  raises_.add_raise(
      [program = fds_.raise_program, request = papc_raise{compartment.cgroup.id(), label.bits()}] {
        return static_cast<papc_verdict>(run_bpf_program(program, &request, sizeof request).value_or(PAPC_UNPLACED));
      },
      std::move(done));
}

int LsmEngine::wait_for_pending_checks() {
  return syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0) == 0 ? 0 : errno;
}

}  // namespace papc
