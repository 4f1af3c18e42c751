#include "supervisor/user_worker.h"

#include <sys/prctl.h>

#include "enforcement/held_files.h"
#include "ipc/channel.h"
#include "supervisor/compartment_launcher.h"
#include "supervisor/path_lookups.h"
#include "supervisor/policy_updater.h"

namespace papc {
namespace {

class UserWorker {
 public:
  UserWorker(Loop& loop, const SupervisorContext& context, const WorkerConfig& config)
      : loop_(loop),
        context_(context),
        config_(config),
        host_(config.uid),
        connections_(context.maps.peers, context.mode),
        engine_(context.engine_provider.create_engine({loop, config.uid, host_, connections_, config.flows})),
        path_tables_(context, host_),
        cache_budget_(loop, context.state_path, config.uid, context.policy.limits,
                      std::bind_front(&CompartmentRegistry::kill_cache_users, &registry_)),
        registry_(loop, context, *engine_,
                  [this](const Compartment& compartment, int status) {
                    send_response(0, ipc::CompartmentExit{compartment.id(), status});
                  }),
        pool_(loop, *engine_),
        mount_watcher_(loop, host_, *engine_, path_tables_, registry_, pool_),
        launcher_(context, config, host_, *engine_, path_tables_, registry_, pool_, mount_watcher_, cache_budget_),
        updater_(context, host_, connections_, *engine_, path_tables_, registry_),
        lookups_(loop, host_),
        request_ready_(loop, config.requests, Event::On::readable, [this] { receive_request(); }) {
    request_ready_.arm();
  }

 private:
  // Returned by a handler that sends its response later.
  struct Deferred {};

  void receive_request() {
    auto packet = ipc::receive_packet(config_.requests);
    if (!packet) return loop_.stop();
    request_id_ = packet->request_id;
    try {
      auto request = ipc::decode_packet<ipc::UserRequest>(*packet);
      std::visit([this](auto& specific) { send_response(request_id_, handle_request(specific)); }, request);
    } catch (const std::exception& error) {
      send_response(request_id_, ipc::Failure{error.what()});
    }
  }

  void send_response(uint64_t request_id, ipc::UserResponse response) const {
    ipc::send(config_.requests, std::move(response), request_id);
  }
  void send_response(uint64_t /*request_id*/, Deferred /*unused*/) const {}

  // Returns the compartment that the caller is in, or null.
  const Compartment* authenticate(const ipc::CallerCredentials& caller) const {
    if (get_peer_uid(caller.connection.get()) != config_.uid) throw Error("the connection is another user's");
    return registry_.find_by_mount_namespace(caller.mount_namespace.get());
  }

  ipc::CallerIdentity handle_request(const ipc::IdentifyCaller& request) {
    const EnforcementPolicy& policy = context_.policy;
    ipc::CallerIdentity identity;
    if (const Compartment* parent = authenticate(request.caller)) {
      identity = {.compartment = parent->id(), .home = parent->request->caller.home};
      identity.principals.set(policy.principal_index(parent->request->principal).value());
      return identity;
    }
    const Caller caller = identify_caller(request.caller.connection.get());
    identity.home = caller.home;
    for (size_t index = 0; index < policy.principals.size(); ++index)
      identity.principals.set(index, caller.may_act_as(policy.principals[index]));
    for (unsigned index = 0; index < policy.owners.size(); ++index) {
      const Owner& owner = policy.owners[index];
      if (std::ranges::any_of(owner.approver_users, [&](const std::string& user) { return caller.is(user); }) ||
          std::ranges::any_of(owner.approver_principals, [&](unsigned other) { return identity.principals[other]; }))
        identity.approves |= Label::of_owner(index);
    }
    return identity;
  }

  ipc::LaunchResult handle_request(ipc::Launch& request) {
    return launcher_.launch(request, authenticate(request.caller));
  }

  ipc::LaunchResult handle_request(const ipc::Relaunch& request) {
    return launcher_.relaunch(registry_.get_compartment(request.compartment).request, request.label, request.lease);
  }

  Deferred handle_request(const ipc::RaiseLabel& request) {
    Compartment& compartment = registry_.get_compartment(request.compartment);
    if (registry_.has_exited(compartment.id())) throw Error("the server has exited");
    const auto respond = [this, id = request_id_, label = request.label,
                          state = compartment.state](papc_verdict verdict) {
      const bool is_raised = context_.mode.permits(verdict, verdict != PAPC_HELD && verdict != PAPC_ABOVE_CEILING);
      if (is_raised) std::atomic_ref(state->label).fetch_or(label.bits());
      send_response(id, ipc::RaiseResult{verdict, is_raised});
    };
    engine_->raise_label(compartment, request.label, respond);
    return {};
  }

  ipc::Acknowledgement handle_request(const ipc::SetLease& request) {
    registry_.get_compartment(request.compartment).set_lease(request.lease);
    return {};
  }

  Deferred handle_request(const ipc::ResolvePath& request) {
    lookups_.start_lookup(registry_.get_compartment(request.compartment), request.path,
                          [this, id = request_id_](ipc::UserResponse result) { send_response(id, std::move(result)); });
    return {};
  }

  ipc::Acknowledgement handle_request(const ipc::ResetConnections& request) {
    connections_.reset_lower_connections(registry_.get_compartment(request.compartment));
    return {};
  }

  ipc::HeldFile handle_request(const ipc::FindHeldFile& request) {
    return {find_held_file(registry_.get_compartment(request.compartment))};
  }

  ipc::Acknowledgement handle_request(const ipc::SendSignal& request) {
    send_signal(registry_.get_compartment(request.compartment).init_pidfd.get(), request.signal_number);
    return {};
  }

  ipc::Acknowledgement handle_request(const ipc::UnmaskFiles& request) {
    Compartment& compartment = registry_.get_compartment(request.compartment);
    for (const std::string& path : std::exchange(compartment.masked_files, {})) {
      if (compartment.mounts) compartment.mounts->unmask_file(path);
    }
    return {};
  }

  ipc::Acknowledgement handle_request(const ipc::ReleaseCompartment& request) {
    registry_.release_compartment(request.compartment);
    return {};
  }

  // The main process sends the update when it adopts the policy, which may be just after the mediator sent `request`.
  ipc::ReloadImpacts handle_request(const ipc::ApplyPolicy& /*request*/) {
    try {
      pool_.clear();
      mount_watcher_.apply_changes();
      return {updater_.apply_update(ipc::receive<PolicyUpdate>(config_.updates).value())};
    } catch (const std::exception& error) {
      loop_.defer([cause = std::string(error.what())] { throw Error("cannot apply the new policy: " + cause); });
      throw;
    }
  }

  static ipc::Acknowledgement handle_request(const ipc::Synchronize& /*request*/) { return {}; }

  Loop& loop_;
  const SupervisorContext& context_;
  WorkerConfig config_;
  HostMounts host_;
  ConnectionChecker connections_;
  std::unique_ptr<Engine> engine_;
  PathTableCache path_tables_;
  CacheBudget cache_budget_;
  CompartmentRegistry registry_;
  CompartmentPool pool_;
  HostMountWatcher mount_watcher_;
  CompartmentLauncher launcher_;
  PolicyUpdater updater_;
  PathLookups lookups_;
  Event request_ready_;
  uint64_t request_id_ = 0;  // of the request being handled
};

}  // namespace

void run_user_worker(const SupervisorContext& context, const WorkerConfig& config) {
  prctl(PR_SET_NAME, "papc-worker");
  Loop loop;
  UserWorker worker(loop, context, config);
  loop.run();
}

}  // namespace papc
