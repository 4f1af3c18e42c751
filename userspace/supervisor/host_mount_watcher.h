// Applies the host's new and removed mounts to the running compartments.
#pragma once

#include <fcntl.h>

#include "supervisor/compartment_pool.h"
#include "supervisor/compartment_registry.h"
#include "supervisor/path_table_cache.h"

namespace papc {

class HostMountWatcher {
 public:
  HostMountWatcher(Loop& loop, HostMounts& host, Engine& engine, PathTableCache& path_tables,
                   const CompartmentRegistry& registry, CompartmentPool& pool);

  // Runs at each change, and must also run before a launch, since that event may still be pending.
  void apply_changes();

 private:
  HostMounts& host_;
  Engine& engine_;
  PathTableCache& path_tables_;
  const CompartmentRegistry& registry_;
  CompartmentPool& pool_;
  Fd mountinfo_ = open_file("/proc/self/mountinfo", O_RDONLY);
  Event mounts_changed_;
};

}  // namespace papc
