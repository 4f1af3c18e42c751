// Checks a launch request, and gives its command to a new or a spare compartment.
#pragma once

#include "supervisor/host_mount_watcher.h"
#include "supervisor/user_worker.h"

namespace papc {

class CompartmentLauncher {
 public:
  CompartmentLauncher(const SupervisorContext& context, const WorkerConfig& worker, HostMounts& host, Engine& engine,
                      PathTableCache& path_tables, CompartmentRegistry& registry, CompartmentPool& pool,
                      HostMountWatcher& mount_watcher, CacheBudget& cache_budget);

  // `parent` is the compartment that the caller is in, or null.
  ipc::LaunchResult launch(ipc::Launch& message, const Compartment* parent);
  ipc::LaunchResult relaunch(const std::shared_ptr<const LaunchRequest>& request, Label label,
                             const ipc::LeaseRights& lease);

 private:
  struct CompartmentConfig {
    std::shared_ptr<const LaunchRequest> request;
    std::shared_ptr<const PathTable> paths;
    Label label;
    MountConfig mounts;
    std::vector<CacheBudget::Handle> caches;  // a spare holds none: its pool key has the inode of each
  };

  // Throws if the user, or the host, may have no further compartment.
  std::shared_ptr<const PathTable> prepare_launch(const Caller& caller);
  CompartmentConfig make_config(const std::shared_ptr<const LaunchRequest>& request,
                                const std::shared_ptr<const PathTable>& paths, Label label);
  std::string make_pool_key(const CompartmentConfig& config);
  std::unique_ptr<Compartment> create_compartment();
  // The result waits for its command.
  std::unique_ptr<Compartment> build_compartment(CompartmentConfig config);
  void start_server(CompartmentConfig config, const ipc::LeaseRights& lease, ipc::LaunchResult& result);
  void add_spare(const Compartment& model);

  const SupervisorContext& context_;
  ipc::WorkerId worker_id_;
  HostMounts& host_;
  Engine& engine_;
  PathTableCache& path_tables_;
  CompartmentRegistry& registry_;
  CompartmentPool& pool_;
  HostMountWatcher& mount_watcher_;
  CacheBudget& cache_budget_;
  uint64_t cgroup_count_ = 0;
};

}  // namespace papc
