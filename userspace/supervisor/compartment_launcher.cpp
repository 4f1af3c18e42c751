#include "supervisor/compartment_launcher.h"

#include <spdlog/spdlog.h>

#include <csignal>

#include "base/launch_spec.h"
#include "base/text.h"
#include "ipc/channel.h"
#include "ipc/init_messages.h"
#include "policy/limits.h"
#include "supervisor/init_process.h"
#include "supervisor/mount_config.h"
#include "supervisor/standard_streams.h"

namespace papc {
namespace {

static_assert(policy::max_compartments <= PAPC_SLOTS / 2);
// With more .env places than this, only those at or above the caller's working directory are masked.
constexpr size_t max_masked_file_count = 32;
// After this many unaudited reads a compartment's are no longer reported, and a reload must assume the worst of them.
constexpr uint32_t max_reported_read_count = 256;

// Libraries such as Python's FastMCP load any .env file as a server starts, and exit if it is refused. They skip what
// is not a regular file. The mask enforces nothing: the engine still does.
void mask_dotenv_files(Compartment& compartment) {
  std::vector<std::string_view> paths;
  for (const PathRule& rule : compartment.paths->rules()) {
    if (rule.path.ends_with("/.env") && !papc_within(rule.place.label, compartment.get_rights().ceiling))
      paths.push_back(rule.path);
  }
  for (const std::string_view path : paths) {
    const bool is_needed = paths.size() <= max_masked_file_count ||
                           is_within(compartment.request->process.working_directory, parent_of(path));
    if (is_needed && compartment.mounts.value().mask_file(std::string(path), S_IFREG))
      compartment.masked_files.emplace_back(path);
  }
}

// Whether the mounts outside /proc are the same, apart from their ids.
bool has_same_locations(const MountTable& one, const MountTable& other) {
  const auto is_covered_by = [](const MountTable& table, const MountTable& by) {
    return std::ranges::all_of(table.mounts(), [&](const auto& entry) {
      return is_within(entry.first, "/proc") || by.locate(entry.first) == entry.second.root;
    });
  };
  return is_covered_by(one, other) && is_covered_by(other, one);
}

}  // namespace

CompartmentLauncher::CompartmentLauncher(const SupervisorContext& context, const WorkerConfig& worker, HostMounts& host,
                                         Engine& engine, PathTableCache& path_tables, CompartmentRegistry& registry,
                                         CompartmentPool& pool, HostMountWatcher& mount_watcher,
                                         CacheBudget& cache_budget)
    : context_(context),
      worker_id_(worker.id),
      host_(host),
      engine_(engine),
      path_tables_(path_tables),
      registry_(registry),
      pool_(pool),
      mount_watcher_(mount_watcher),
      cache_budget_(cache_budget) {
  registry.set_init_exit_callback([this](const Compartment& compartment, int status) {
    if (compartment.is_repeated_launch && status != 128 + SIGKILL) add_spare(compartment);
  });
}

ipc::LaunchResult CompartmentLauncher::launch(ipc::Launch& message, const Compartment* parent) {
  const int connection = message.caller.connection.get();
  LaunchRequest request{.caller = parent != nullptr ? parent->request->caller : identify_caller(connection),
                        .principal = message.principal,
                        .server = message.server,
                        .spec = std::move(message.spec),
                        .tmp_names = message.tmp_names,
                        .merge_output = message.merge_output,
                        .terminal = message.terminal};
  request.process = parent != nullptr ? parent->request->process
                                      : inspect_caller(request.caller, connection, host_.get_table(), context_.cgroup);
  const auto principal = context_.policy.principal_index(request.principal);
  const bool is_own_principal = parent != nullptr
                                    ? parent->request->principal == request.principal
                                    : principal && request.caller.may_act_as(context_.policy.principals[*principal]);
  if (!is_own_principal || !is_name(request.server) ||
      !LaunchSpec::is_sealed_by(request.spec.get(), request.caller.account.uid))
    throw Error("the supervisor refuses a launch that the caller could not have requested");

  const auto paths = prepare_launch(request.caller);
  ipc::LaunchResult result{.stderr_limit = Label(PAPC_ANY_LABEL)};
  if (parent == nullptr) request.cap = check_redirections(context_, message, *paths, host_.get_table(), result);
  request.writes_file = (request.cap & result.stderr_limit) != Label(PAPC_ANY_LABEL);
  for (int stream = 0; stream < 3; ++stream)
    result.client_streams.at(stream) = reopen_stream(message.relayed_streams.at(stream).get(), stream);
  start_server(
      make_config(std::make_shared<const LaunchRequest>(std::move(request)), paths, message.label | result.input_label),
      message.lease, result);
  return result;
}

ipc::LaunchResult CompartmentLauncher::relaunch(const std::shared_ptr<const LaunchRequest>& request, Label label,
                                                const ipc::LeaseRights& lease) {
  ipc::LaunchResult result;
  start_server(make_config(request, prepare_launch(request->caller), label), lease, result);
  return result;
}

std::shared_ptr<const PathTable> CompartmentLauncher::prepare_launch(const Caller& caller) {
  if (context_.slots.count_reserved_slots() >= policy::max_compartments)
    throw Error(fmt::format("{} compartments are running", policy::max_compartments), "End some");
  if (const size_t count = registry_.count_unreleased(); count >= context_.policy.limits.compartments) {
    throw Error(fmt::format("this user already has {} compartments", count),
                "End some, or raise \"limits.compartments\" in the policy");
  }
  mount_watcher_.apply_changes();
  return path_tables_.get_current_table(caller.home);
}

CompartmentLauncher::CompartmentConfig CompartmentLauncher::make_config(
    const std::shared_ptr<const LaunchRequest>& request, const std::shared_ptr<const PathTable>& paths, Label label) {
  MountConfig mounts = make_mount_config(context_, request->tmp_names, paths->rules());
  std::vector<PathRule> own_rules;
  std::vector<CacheBudget::Handle> caches;
  const auto add_cache = [&](const char* point, Label cache_label, uint32_t flags) {
    caches.push_back(
        cache_budget_.acquire(request->caller.account, request->server, context_.policy.names(cache_label)));
    const std::string& path = mounts.binds[point] = caches.back()->path;
    own_rules.push_back({path, {cache_label.bits(), PAPC_LISTED | PAPC_QUIET | flags}});
  };
  add_cache(ipc::cache_mount_point, label, PAPC_WRITABLE);
  if (!label.empty()) add_cache(ipc::clean_cache_mount_point, {}, 0);
  add_hosts_file(context_, mounts, own_rules);
  return {request, path_tables_.add_own_rules(paths, own_rules), label, std::move(mounts), std::move(caches)};
}

// A spare keeps its table alive, so no other table can have that address.
std::string CompartmentLauncher::make_pool_key(const CompartmentConfig& config) {
  std::string key;
  const auto add = [&](const auto&... values) { (fmt::format_to(std::back_inserter(key), "{}{}", values, '\0'), ...); };
  // A bind mount stays with the inode that it was made from.
  const auto add_file = [&](const std::string& path) {
    struct stat status{};
    if (host_.is_reachable(path)) lstat(path.c_str(), &status);
    add(path, status.st_dev, status.st_ino);
  };
  const Account& account = config.request->caller.account;
  const CallerProcess& process = config.request->process;
  add(static_cast<const void*>(config.paths.get()), path_tables_.has_labelled_names(), account.gid, process.nice,
      account.groups.size());
  std::ranges::for_each(account.groups, add);
  for (const rlimit& limit : process.resource_limits) add(limit.rlim_cur, limit.rlim_max);
  for (const auto& limit : process.cgroup_restrictions.limits) add(limit.value_or(UINT64_MAX));
  for (const auto& [file, value] : process.cgroup_restrictions.settings) add(file, value);
  for (const auto& program : process.cgroup_restrictions.programs) add(program.attach_type, program.id);
  for (const auto& [point, mount] : host_.get_table().mounts()) {
    if (mount.is_remote() && config.paths->has_entries_on(mount.root.device)) add(host_.is_reachable(point));
  }
  for (const auto& [point, path] : config.mounts.binds) add_file(path);
  std::ranges::for_each(engine_.list_mounted_places(config.paths), add_file);
  std::ranges::for_each(config.mounts.host_tmp_entries, add_file);
  std::ranges::for_each(path_tables_.get_labelled_fifos(), add_file);
  return key;
}

std::unique_ptr<Compartment> CompartmentLauncher::create_compartment() {
  for (size_t attempt = 0; attempt < PAPC_SLOTS; ++attempt) {
    Cgroup cgroup(fmt::format("{}/{}{}", context_.cgroup.path(), get_cgroup_name_prefix(worker_id_), ++cgroup_count_));
    if (auto state = context_.slots.reserve_slot(cgroup.id(), worker_id_))
      return std::make_unique<Compartment>(std::move(state), std::move(cgroup));
  }
  throw Error("the table of compartments is full", "End some");
}

std::unique_ptr<Compartment> CompartmentLauncher::build_compartment(CompartmentConfig config) {
  std::unique_ptr<Compartment> compartment = create_compartment();
  compartment->request = config.request;
  compartment->paths = config.paths;
  compartment->labelled_fifos = path_tables_.get_labelled_fifos();
  compartment->initial_label = config.label;
  compartment->traps_name_reads = path_tables_.has_labelled_names();
  compartment->reports_all_reads = context_.policy.redacts_results && config.request->server != exec_server;
  compartment->state->read_report_budget = compartment->reports_all_reads ? UINT32_MAX : max_reported_read_count;
  compartment->add_to_label(config.label);
  try {
    spawn_init(*compartment, config.mounts, context_, engine_);
    context_.limiter.apply_limits(context_.policy.limits, *compartment);
    attach_programs(config.request->process.cgroup_restrictions, compartment->cgroup);
    wait_for_init(*compartment);
    // The kernel programs enforce from here on. They would have refused the exec of init.
    std::atomic_ref(compartment->state->id).store(compartment->cgroup.id());
    MountNamespace& mounts = compartment->mounts.emplace(compartment->init_pid, std::move(config.mounts), host_);
    // The host's mounts may have changed between the building of the table and the fork.
    if (!has_same_locations(mounts.get_mounts(), host_.get_table())) {
      auto paths = std::make_shared<PathTable>(*config.paths);
      paths->extend(mounts.get_mounts());
      compartment->paths = std::move(paths);
    }
    mounts.mount_private_filesystems();
    engine_.attach_compartment(*compartment);
    resume_init(*compartment);
  } catch (...) {
    discard_compartment(*compartment, engine_);
    throw;
  }
  return compartment;
}

void CompartmentLauncher::start_server(CompartmentConfig config, const ipc::LeaseRights& lease,
                                       ipc::LaunchResult& result) {
  const std::shared_ptr<const LaunchRequest> request = config.request;
  if (!context_.mode.permits(config.label.within(request->cap) ? PAPC_ALLOW : PAPC_WRITE_DOWN))
    throw Error("the server's output goes to a file that is lower than this label");
  const bool is_command = request->server == exec_server;
  const std::string key = is_command ? make_pool_key(config) : "";
  std::vector<CacheBudget::Handle> caches = std::move(config.caches);
  std::unique_ptr<Compartment> compartment = pool_.remove_spare(key);
  if (!compartment) compartment = build_compartment(std::move(config));
  compartment->request = request;
  compartment->is_repeated_launch = is_command && pool_.record_launch(key);
  std::atomic_ref(compartment->state->cap).store(request->cap.bits());
  compartment->set_lease(lease);
  result.compartment = compartment->id();
  result.server_streams = std::move(compartment->stream_ends);
  try {
    const MountNamespace& mounts = compartment->mounts.value();
    for (const std::string& point : mounts.get_masked_points()) {
      compartment->print_notice("papc: the mount at " + printable(point) +
                                " is hidden, since it holds a place and root cannot read it. Check that it responds, "
                                "and use allow_root for FUSE or no_root_squash for NFS.\n");
    }
    if (!is_command && context_.mode.is_enforcing()) mask_dotenv_files(*compartment);
    ipc::StartServer start{.spec = duplicate(request->spec.get()), .merge_output = request->merge_output};
    if (request->terminal) {
      std::tie(result.server_streams[STDIN_FILENO], compartment->terminal_slave) =
          mounts.open_terminal(request->caller.account.uid, *request->terminal);
      result.server_streams[STDOUT_FILENO] = duplicate(result.server_streams[STDIN_FILENO].get());
      start.terminal = duplicate(compartment->terminal_slave.get());
    }
    engine_.apply_file_changes();
    // If this fails, init has exited, and has written the cause to its stderr.
    ipc::send(compartment->server_channel.get(), std::move(start));
  } catch (...) {
    discard_compartment(*compartment, engine_);
    throw;
  }
  registry_.add_compartment(std::move(compartment), std::move(caches));
}

// The table need not be checked against the host here: the launch that takes the spare does that.
void CompartmentLauncher::add_spare(const Compartment& model) {
  try {
    mount_watcher_.apply_changes();
    const auto paths = path_tables_.get_last_table();
    if (!paths) return;
    CompartmentConfig config = make_config(model.request, paths, model.initial_label);
    std::string key = make_pool_key(config);
    pool_.add_spare(std::move(key), build_compartment(std::move(config)));
  } catch (const std::exception& error) {
    spdlog::warn("no spare compartment is kept: {}", error.what());
    pool_.clear();
  }
}

}  // namespace papc
