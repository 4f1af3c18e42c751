#include "supervisor/compartment_registry.h"

#include <fcntl.h>

#include "base/text.h"
#include "ipc/channel.h"
#include "ipc/init_messages.h"

namespace papc {

// Every compartment is killed before the engine stops.
CompartmentRegistry::~CompartmentRegistry() {
  for (Compartment* compartment : list_running()) {
    remove_cgroup(compartment->cgroup.path());
    engine_.detach_compartment(*compartment);
  }
}

void CompartmentRegistry::add_compartment(std::unique_ptr<Compartment> compartment,
                                          std::vector<CacheBudget::Handle> caches) {
  Entry& entry = entries_[compartment->id()];
  entry.compartment = std::move(compartment);
  entry.caches = std::move(caches);
  entry.init_exited
      .emplace(loop_, entry.compartment->init_pidfd.get(), Event::On::readable,
               [this, &entry] { handle_init_exit(entry); })
      .arm();
  entry.server_exited
      .emplace(loop_, entry.compartment->server_channel.get(), Event::On::readable,
               [this, &entry] { entry.compartment->run_or_kill([&] { handle_server_exit(entry); }); })
      .arm();
}

void CompartmentRegistry::kill_cache_users(const std::string& cache_path, const std::string& reason) {
  for (auto& [id, entry] : entries_) {
    if (!std::ranges::contains(entry.caches, cache_path, &CacheBudget::Cache::path)) continue;
    entry.compartment->kill_reason = reason;
    entry.compartment->kill_processes();
  }
}

void CompartmentRegistry::release_compartment(CompartmentId id) {
  const Compartment& compartment = get_compartment(id);
  Entry& entry = entries_.at(id);
  entry.is_released = true;
  entry.init_exited ? compartment.kill_processes() : void(entries_.erase(id));
}

Compartment& CompartmentRegistry::get_compartment(CompartmentId id) const {
  const auto found = entries_.find(id);
  if (found == entries_.end()) throw Error("the compartment has ended");
  return *found->second.compartment;
}

// Only a process in a mount namespace, or one that may trace such a process, can open that namespace.
const Compartment* CompartmentRegistry::find_by_mount_namespace(int mount_namespace) const {
  const std::string name = read_link(AT_FDCWD, proc_path(mount_namespace));
  if (name == read_link(AT_FDCWD, "/proc/self/ns/mnt")) return nullptr;
  for (const auto& [id, entry] : entries_) {
    if (const auto& mounts = entry.compartment->mounts; mounts && mounts->get_name() == name)
      return entry.compartment.get();
  }
  throw Error("the caller has a mount namespace of its own, and a server started for it would be outside that",
              "Run the client outside its sandbox, or run a daemon inside it");
}

std::vector<Compartment*> CompartmentRegistry::list_running() const {
  std::vector<Compartment*> running;
  for (const auto& [id, entry] : entries_) {
    if (entry.init_exited) running.push_back(entry.compartment.get());
  }
  return running;
}

size_t CompartmentRegistry::count_unreleased() const {
  return std::ranges::count_if(entries_, [](const auto& entry) { return !entry.second.is_released; });
}

void CompartmentRegistry::report_exit(Entry& entry, int status) {
  Compartment& compartment = *entry.compartment;
  if (status != 0) {
    std::string notice = context_.limiter.explain_exceeded_limits(context_.policy.limits, compartment);
    for (const std::string& path : compartment.masked_files)
      notice += "papc: the server started without " + printable(path) + ", for which it is not cleared.\n";
    if (!compartment.kill_reason.empty()) notice += "papc: the command was killed: " + compartment.kill_reason + "\n";
    compartment.print_notice(notice);
  }
  compartment.stderr_writer.reset();
  compartment.terminal_slave.reset();
  entry.status = status;
  on_server_exit_(compartment, status);
}

void CompartmentRegistry::handle_server_exit(Entry& entry) {
  entry.server_exited.reset();
  const Fd channel = std::move(entry.compartment->server_channel);
  if (const auto exit = ipc::receive<ipc::ServerExit>(channel.get())) report_exit(entry, exit->status);
}

void CompartmentRegistry::handle_init_exit(Entry& entry) {
  Compartment& compartment = *entry.compartment;
  const int status = reap(compartment.init_pidfd.get());
  entry.init_exited.reset();
  entry.server_exited.reset();
  engine_.detach_compartment(compartment);
  entry.caches.clear();
  if (!entry.status) report_exit(entry, status);
  compartment.mounts.reset();
  on_init_exit_(compartment, entry.status.value_or(status));
  if (entry.is_released) entries_.erase(compartment.id());
}

}  // namespace papc
