// The compartments that the mediator knows of, from their launch until it releases them.
#pragma once

#include "supervisor/cache_budget.h"
#include "supervisor/context.h"

namespace papc {

class CompartmentRegistry {
 public:
  // `on_server_exit` runs once for each compartment, as soon as its exit status is known.
  CompartmentRegistry(Loop& loop, const SupervisorContext& context, Engine& engine,
                      std::function<void(const Compartment&, int status)> on_server_exit)
      : loop_(loop), context_(context), engine_(engine), on_server_exit_(std::move(on_server_exit)) {}
  CompartmentRegistry(const CompartmentRegistry&) = delete;
  CompartmentRegistry& operator=(const CompartmentRegistry&) = delete;
  ~CompartmentRegistry();

  // Holds `caches` until its init exits.
  void add_compartment(std::unique_ptr<Compartment> compartment, std::vector<CacheBudget::Handle> caches);
  void kill_cache_users(const std::string& cache_path, const std::string& reason);
  // Kills the compartment if it is running. Its slot, and so its label, stays readable until this call.
  void release_compartment(CompartmentId id);
  // `callback` runs after the init of a compartment has been reaped.
  void set_init_exit_callback(std::function<void(const Compartment&, int status)> callback) {
    on_init_exit_ = std::move(callback);
  }

  // Throws if there is none.
  Compartment& get_compartment(CompartmentId id) const;
  bool has_exited(CompartmentId id) const { return entries_.at(id).status.has_value(); }
  // Null if `mount_namespace` is the host's. Throws if it is neither that nor a compartment's.
  const Compartment* find_by_mount_namespace(int mount_namespace) const;
  // Those whose init has not exited.
  std::vector<Compartment*> list_running() const;
  size_t count_unreleased() const;

 private:
  struct Entry {
    std::unique_ptr<Compartment> compartment;
    std::optional<Event> init_exited;  // until init has been reaped
    std::optional<Event> server_exited;
    std::vector<CacheBudget::Handle> caches;
    std::optional<int> status;
    bool is_released = false;
  };

  void handle_server_exit(Entry& entry);
  void handle_init_exit(Entry& entry);
  void report_exit(Entry& entry, int status);

  Loop& loop_;
  const SupervisorContext& context_;
  Engine& engine_;
  std::function<void(const Compartment&, int)> on_server_exit_;
  std::function<void(const Compartment&, int)> on_init_exit_;
  std::map<CompartmentId, Entry> entries_;
};

}  // namespace papc
