#include "supervisor/host_mount_watcher.h"

#include <spdlog/spdlog.h>

#include "base/error.h"

namespace papc {

HostMountWatcher::HostMountWatcher(Loop& loop, HostMounts& host, Engine& engine, PathTableCache& path_tables,
                                   const CompartmentRegistry& registry, CompartmentPool& pool)
    : host_(host),
      engine_(engine),
      path_tables_(path_tables),
      registry_(registry),
      pool_(pool),
      mounts_changed_(loop, mountinfo_.get(), Event::On::change, [this] {
        try {
          apply_changes();
        } catch (const Error& error) {
          // Running compartments do not see the new mounts until the next change or launch.
          spdlog::warn("cannot read the host's mounts: {}", error.what());
        }
      }) {
  mounts_changed_.arm();
}

void HostMountWatcher::apply_changes() {
  const std::vector<Mount> changed = host_.refresh();
  if (changed.empty()) return;
  path_tables_.invalidate(changed);
  pool_.clear();
  std::map<std::shared_ptr<const PathTable>, std::shared_ptr<const PathTable>> extended;  // by the former table
  for (Compartment* compartment : registry_.list_running()) {
    compartment->run_or_kill([&] {
      auto& table = extended[compartment->paths];
      if (!table && compartment->paths->depends_on_any(changed)) {
        PathTable copy = *compartment->paths;
        copy.extend(host_.get_table());
        table = std::make_shared<const PathTable>(std::move(copy));
      }
      if (!table) table = compartment->paths;
      compartment->paths = table;
      engine_.update_compartment(*compartment);
    });
  }
}

}  // namespace papc
