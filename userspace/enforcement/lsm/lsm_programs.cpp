// Loads, attaches and tests the BPF LSM programs of bpf/files.bpf.c.
#include <bpf/btf.h>

#include <span>

#include "base/error.h"
#include "enforcement/lsm/lsm_engine.h"
#include "enforcement/lsm/lsm_hooks.h"
#include "enforcement/lsm/lsm_probe.h"
#include "files.skel.h"

namespace papc {
namespace {

constexpr const char* kernel_requirements =
    "It needs Linux 6.1 or later with CONFIG_BPF_LSM and CONFIG_DEBUG_INFO_BTF, and no rule against loading them";

class LsmProvider final : public EngineProvider {
 public:
  LsmProvider(const NetworkMaps& shared, SlotTable& slots, const Cgroup& cgroup, SupervisorMode mode)
      : slots_(slots), programs_(files_bpf__open(), files_bpf__destroy) {
    if (!programs_) fail("open the file programs");
    auto& maps = programs_->maps;
    for (const auto& [map, fd] : {std::pair{maps.compartments, shared.compartments},
                                  {maps.call_counters, shared.call_counters},
                                  {maps.locks, shared.locks},
                                  {maps.flows, shared.flows}}) {
      check(bpf_map__reuse_fd(map, fd), "share the compartments' maps");
    }
    programs_->rodata->observing = !mode.is_enforcing();
    const std::vector<std::string> hook_names = bind_hooks();
    if (files_bpf__load(programs_.get()) != 0) {
      throw Error("the kernel refuses BPF LSM programs (" + std::generic_category().message(errno) + ")",
                  kernel_requirements);
    }
    if (files_bpf__attach(programs_.get()) != 0) {
      throw Error("the kernel cannot attach BPF LSM programs (" + std::generic_category().message(errno) + ")",
                  "It needs BPF trampolines, which arm64 has from Linux 6.4");
    }
    if (run_bpf_program(bpf_program__fd(programs_->progs.examine_kernel)) != 1U) {
      throw Error("this kernel skips a BPF LSM program while another run of it is preempted",
                  "Update to a current 6.1 release, or later");
    }
    fds_ = {bpf_map__fd(maps.children), bpf_map__fd(maps.inodes), shared.locks,
            bpf_program__fd(programs_->progs.raise_for_supervisor)};
    for (const bpf_prog_skeleton& program : std::span(programs_->skeleton->progs, programs_->skeleton->prog_cnt)) {
      if (*program.link != nullptr) fds_.links.push_back(bpf_link__fd(*program.link));
    }
    probe_lsm_hooks(cgroup, slots, mode, hook_names, programs_->bss->has_run_file_free,
                    programs_->bss->has_run_d_instantiate);
  }

  std::string get_name() const override { return "lsm"; }
  bool emulates_changes() const override { return false; }

  std::vector<int> list_fds() const override {
    std::vector<int> fds{fds_.children_map, fds_.inodes_map, fds_.locks_map, fds_.raise_program};
    fds.append_range(fds_.links);
    return fds;
  }

  std::unique_ptr<Engine> create_engine(const EngineContext& context) override {
    return std::make_unique<LsmEngine>(context, fds_, slots_);
  }

 private:
  // Sets each program's argument indexes, and returns the names of all hooks. A program whose hook this kernel lacks is
  // not loaded; the probe then requires that another hook refuses its operation.
  std::vector<std::string> bind_hooks() {
    const std::unique_ptr<btf, void (*)(btf*)> kernel_types(btf__load_vmlinux_btf(), btf__free);
    if (!kernel_types) throw Error("the kernel has no BTF, which BPF LSM programs need", kernel_requirements);
    const std::span hooks(reinterpret_cast<papc_hook*>(programs_->rodata_hooks),
                          sizeof *programs_->rodata_hooks / sizeof(papc_hook));
    const std::set<std::string> present = resolve_hook_arguments(*kernel_types, hooks);
    if (present.empty()) throw Error("the kernel has no hooks for BPF LSM programs", kernel_requirements);
    std::vector<std::string> names;
    for (const papc_hook& hook : hooks) {
      check(bpf_program__set_autoload(bpf_object__find_program_by_name(programs_->obj, hook.name),
                                      present.contains(hook.name)),
            "select the BPF LSM programs");
      names.emplace_back(hook.name);
    }
    return names;
  }

  SlotTable& slots_;
  std::unique_ptr<files_bpf, void (*)(files_bpf*)> programs_;
  LsmDescriptors fds_{};
};

}  // namespace

std::unique_ptr<EngineProvider> load_lsm_engine(const NetworkMaps& maps, SlotTable& slots, const Cgroup& cgroup,
                                                SupervisorMode mode) {
  return std::make_unique<LsmProvider>(maps, slots, cgroup, mode);
}

}  // namespace papc
