// The interface of the two engines, which check each open and prevent writes below a compartment's label.
#pragma once

#include <memory>

#include "enforcement/network/connection_checker.h"
#include "enforcement/raise_queue.h"
#include "enforcement/slot_table.h"

namespace papc {

// Enforces for the compartments of one worker.
class Engine {
 public:
  virtual ~Engine() = default;

  // The engine enforces for `compartment` for as long as one copy of each of these is open.
  virtual std::vector<int> list_enforcing_fds(const Compartment& compartment) = 0;
  // The places of `paths` that get a mount of their own.
  virtual std::set<std::string> list_mounted_places(const std::shared_ptr<const PathTable>& /*paths*/) { return {}; }

  // Adds the compartment's mounts and starts to enforce, before it has run anything of its caller's.
  virtual void attach_compartment(Compartment& compartment) = 0;
  // Takes account of all that the host has done to files so far. Call it before a compartment gets its command.
  virtual void apply_file_changes() {}
  // The host's mounts or the compartment's path table have changed.
  virtual void update_compartment(Compartment& compartment) = 0;
  // No process runs in the compartment any more.
  virtual void detach_compartment(Compartment& compartment) = 0;
  virtual void raise_label(Compartment& compartment, Label label, RaiseQueue::Done done) = 0;

  // Whether update_compartment() can move the compartment from the table `before` to its present one.
  virtual bool can_replace_paths(const Compartment& /*compartment*/, const PathTable& /*before*/) const { return true; }
  // Waits until no open is still being checked against a replaced table. Returns 0, or an errno.
  virtual int wait_for_pending_checks() { return 0; }
};

struct EngineContext {
  Loop& loop;
  uid_t uid;
  HostMounts& host;
  const ConnectionChecker& connections;
  int flow_socket;  // to the mediator, for flows that are seen outside the kernel
};

// The part of an engine that the supervisor loads once. Each worker inherits it, and creates its own Engine.
class EngineProvider {
 public:
  virtual ~EngineProvider() = default;

  virtual std::string get_name() const = 0;
  // Whether init performs the calls that change files, and mounts are read-only by default.
  virtual bool emulates_changes() const = 0;
  // The descriptors that a worker must inherit.
  virtual std::vector<int> list_fds() const { return {}; }
  virtual std::unique_ptr<Engine> create_engine(const EngineContext& context) = 0;
};

// These throw if the engine cannot enforce on this host. `cgroup` holds the compartments.
std::unique_ptr<EngineProvider> load_lsm_engine(const NetworkMaps& maps, SlotTable& slots, const Cgroup& cgroup,
                                                SupervisorMode mode);
std::unique_ptr<EngineProvider> load_portable_engine(SupervisorMode mode);

}  // namespace papc
