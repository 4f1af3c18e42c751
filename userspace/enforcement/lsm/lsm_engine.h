// Fills the tables of the BPF LSM programs for the compartments of one worker.
#pragma once

#include "enforcement/engine.h"
#include "enforcement/lsm/kernel_table.h"

namespace papc {

struct LsmDescriptors {
  int children_map;
  int inodes_map;
  int locks_map;
  int raise_program;
  std::vector<int> links;
};

// Runs a program of the type BPF_PROG_TYPE_SYSCALL, and returns its result.
std::optional<uint32_t> run_bpf_program(int program, const void* data = nullptr, uint32_t size = 0);

class LsmEngine final : public Engine {
 public:
  LsmEngine(const EngineContext& context, LsmDescriptors fds, SlotTable& slots)
      : host_(context.host), fds_(std::move(fds)), slots_(slots), raises_(context.loop) {}

  std::vector<int> list_enforcing_fds(const Compartment& /*compartment*/) override { return fds_.links; }
  void attach_compartment(Compartment& compartment) override;
  void update_compartment(Compartment& compartment) override;
  void detach_compartment(Compartment& compartment) override { tables_.erase(compartment.id()); }
  void raise_label(Compartment& compartment, Label label, RaiseQueue::Done done) override;
  int wait_for_pending_checks() override;

 private:
  struct Tables {
    std::unique_ptr<KernelTable> current;
    std::unique_ptr<KernelTable> previous;  // a program may still be reading it
  };

  std::shared_ptr<const KernelTree> find_or_create_tree(const std::shared_ptr<const PathTable>& paths);

  HostMounts& host_;
  LsmDescriptors fds_;
  SlotTable& slots_;
  std::map<CompartmentId, Tables> tables_;
  std::shared_ptr<const KernelTree> latest_tree_;  // kept for the next launch
  RaiseQueue raises_;
};

}  // namespace papc
