// Applies a new policy to one user's running compartments. A failure ends only the compartment that it concerns.
#pragma once

#include "supervisor/compartment_registry.h"
#include "supervisor/path_table_cache.h"

namespace papc {

class PolicyUpdater {
 public:
  PolicyUpdater(const SupervisorContext& context, HostMounts& host, const ConnectionChecker& connections,
                Engine& engine, PathTableCache& path_tables, const CompartmentRegistry& registry)
      : context_(context),
        host_(host),
        connections_(connections),
        engine_(engine),
        path_tables_(path_tables),
        registry_(registry) {}

  std::vector<ipc::ReloadImpact> apply_update(PolicyUpdate update);

 private:
  // Returns the former table.
  std::shared_ptr<const PathTable> replace_paths(Compartment& compartment, PathTable paths);

  const SupervisorContext& context_;
  HostMounts& host_;
  const ConnectionChecker& connections_;
  Engine& engine_;
  PathTableCache& path_tables_;
  const CompartmentRegistry& registry_;
};

}  // namespace papc
