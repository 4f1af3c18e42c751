#include "isolation/resource_limiter.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

enum { memory, pids };
constexpr const char* delegation_remedy =
    "Start the daemon from its systemd unit, or under `systemd-run --scope -p Delegate=yes`";

// A cgroup's files vary with the kernel's configuration.
bool try_write(const std::string& path, std::string_view text) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  return file && write_all(file.get(), text);
}

void write_if_present(const std::string& path, std::string_view text) {
  if (!try_write(path, text) && errno != ENOENT) fail("write " + path);
}

// For a path that must not throw.
std::string try_read(const std::string& path) {
  try {
    return read_file(path);
  } catch (const Error&) {
    return {};
  }
}

bool has_word(std::string_view text, char separator, std::string_view word) {
  return std::ranges::contains(split(text.substr(0, text.find('\n')), separator), word);
}

std::string_view get_cgroup_suffix(const Cgroup& cgroup) {
  return std::string_view(cgroup.path()).substr(cgroup.path().rfind('/'));
}

const std::optional<uint64_t>& get_configured_limit(const Limits& limits, size_t index) {
  return index == memory ? limits.memory : limits.processes;
}

uint64_t get_effective_limit(const Limits& limits, size_t index) {
  return index == memory ? get_memory_limit(limits) : get_process_limit(limits);
}

std::string describe_limit(const Limits& limits, size_t index) {
  return index == memory ? fmt::format("{} MB of memory", get_effective_limit(limits, index) >> 20)
                         : fmt::format("{} processes and threads", get_effective_limit(limits, index));
}

const char* get_policy_key(size_t index) { return index == memory ? "limits.memory" : "limits.processes"; }

[[noreturn]] void refuse_caller_setting(const std::string& file) {
  throw Error("the caller's cgroup sets " + file + ", and the daemon's cgroup cannot pass down that controller",
              delegation_remedy);
}

}  // namespace

ResourceLimiter::ResourceLimiter(const MountTable& mounts, const Cgroup& compartments)
    : compartments_(compartments), own_directory_(parent_of(compartments.path())) {
  const std::string available = read_file(own_directory_ + "/cgroup.controllers");
  std::string names;
  for (const Controller& controller : controllers_) {
    if (has_word(available, ' ', controller.name)) names += "+" + controller.name + " ";
  }
  if (!names.empty()) delegate_controllers(names);

  const std::string memberships = read_file("/proc/self/cgroup");
  const std::string enabled = read_file(compartments.path() + "/cgroup.subtree_control");
  for (Controller& controller : controllers_) {
    controller.is_unified = has_word(enabled, ' ', controller.name);
    if (const std::string own = find_cgroup_directory(mounts, memberships, controller.name); !own.empty()) {
      controller.legacy_path = rebase(get_cgroup_suffix(compartments), "/", own);
      remove_cgroup(controller.legacy_path);  // left by a daemon that was killed
    }
  }
}

// Only the root cgroup may have both processes and subtree controllers, so a daemon that is alone moves to a leaf.
void ResourceLimiter::delegate_controllers(const std::string& names) {
  if (const bool is_root = access((own_directory_ + "/cgroup.type").c_str(), F_OK) != 0; !is_root) {
    if (read_file(own_directory_ + "/cgroup.procs") != fmt::format("{}\n", getpid())) return;
    leaf_directory_ = own_directory_ + "/daemon";
    mkdir(leaf_directory_.c_str(), 0755);
    if (!try_write(leaf_directory_ + "/cgroup.procs", "0")) return;
  }
  is_delegated_ = true;
  enable_controllers(names);
}

bool ResourceLimiter::enable_controllers(const std::string& names) const {
  return is_delegated_ && try_write(own_directory_ + "/cgroup.subtree_control", names) &&
         try_write(compartments_.path() + "/cgroup.subtree_control", names);
}

ResourceLimiter::~ResourceLimiter() {
  for (const Controller& controller : controllers_) {
    if (!controller.legacy_path.empty()) remove_cgroup(controller.legacy_path);
  }
  if (leaf_directory_.empty()) return;
  const std::string enabled = try_read(own_directory_ + "/cgroup.subtree_control");
  for (const auto name : split(std::string_view(enabled).substr(0, enabled.find('\n')), ' ')) {
    for (const std::string& path : {compartments_.path(), own_directory_})
      try_write(path + "/cgroup.subtree_control", "-" + std::string(name));
  }
  const std::string members = try_read(leaf_directory_ + "/cgroup.procs");
  for (const auto pid : split(members, '\n')) try_write(own_directory_ + "/cgroup.procs", pid);
  rmdir(leaf_directory_.c_str());
}

void ResourceLimiter::require_controllers(const Limits& limits) const {
  for (size_t index = 0; index < controllers_.size(); ++index) {
    const Controller& controller = controllers_.at(index);
    if (!get_configured_limit(limits, index) || controller.is_unified || !controller.legacy_path.empty()) continue;
    throw Error(fmt::format("the policy sets {}, and the daemon's cgroup cannot pass down the {} controller",
                            get_policy_key(index), controller.name),
                delegation_remedy);
  }
}

// systemd gives every unit a process limit, so one above the default is not carried over.
Limits ResourceLimiter::combine_limits(Limits limits, const CgroupRestrictions& caller) const {
  for (size_t index = 0; index < controllers_.size(); ++index) {
    const std::optional<uint64_t>& caller_limit = caller.limits.at(index);
    const bool has_bound = index == pids || get_configured_limit(limits, index) || controllers_.at(index).is_unified;
    if (caller_limit && (!has_bound || *caller_limit < get_effective_limit(limits, index)))
      (index == memory ? limits.memory : limits.processes) = caller_limit;
  }
  return limits;
}

void ResourceLimiter::apply_limits(const Limits& policy_limits, Compartment& compartment) const {
  const CgroupRestrictions& caller = compartment.request->process.cgroup_restrictions;
  const Limits limits = combine_limits(policy_limits, caller);
  const Cgroup& cgroup = compartment.cgroup;
  std::vector<Cgroup>& legacy = compartment.legacy_cgroups;
  for (const auto& [file, value] : caller.settings) {
    if (!enable_controllers("+" + file.substr(0, file.find('.')))) refuse_caller_setting(file);
    write_file(cgroup.path() + "/" + file, value);
  }
  for (size_t index = 0; index < controllers_.size(); ++index) {
    const Controller& controller = controllers_.at(index);
    const std::string path =
        controller.is_unified ? cgroup.path() : controller.legacy_path + std::string(get_cgroup_suffix(cgroup));
    if (!controller.is_unified && !std::ranges::contains(legacy, path, &Cgroup::path)) {
      if (!get_configured_limit(limits, index)) continue;
      if (controller.legacy_path.empty()) refuse_caller_setting(controller.name + ".max");
      mkdir(controller.legacy_path.c_str(), 0755);
      legacy.emplace_back(path);
      for (const pid_t pid : cgroup.list_processes()) {
        if (!try_write(path + "/cgroup.procs", std::to_string(pid)) && errno != ESRCH) fail("limit a compartment");
      }
    }
    const std::string limit =
        std::to_string(get_effective_limit(limits, index) + (index == pids ? 1 : 0));  // init is papc's own
    if (index == pids) {
      write_file(path + "/pids.max", limit);
    } else if (controller.is_unified) {
      write_file(path + "/memory.max", limit);
      write_if_present(path + "/memory.swap.max", "0");
    } else {
      try_write(path + "/memory.memsw.limit_in_bytes", "-1");  // it may never be below the other
      write_file(path + "/memory.limit_in_bytes", limit);
      write_if_present(path + "/memory.memsw.limit_in_bytes", limit);
    }
  }
}

std::string ResourceLimiter::explain_exceeded_limits(const Limits& policy_limits,
                                                     const Compartment& compartment) const {
  const Limits limits = combine_limits(policy_limits, compartment.request->process.cgroup_restrictions);
  const Cgroup& cgroup = compartment.cgroup;
  std::string lines;
  for (size_t index = 0; index < controllers_.size(); ++index) {
    const Controller& controller = controllers_.at(index);
    if (!controller.is_unified && compartment.legacy_cgroups.empty()) continue;
    const std::string path =
        controller.is_unified ? cgroup.path() : controller.legacy_path + std::string(get_cgroup_suffix(cgroup));
    const char* file = index == pids           ? "/pids.events"
                       : controller.is_unified ? "/memory.events"
                                               : "/memory.oom_control";
    if (to_number(field_of(try_read(path + file), index == pids ? "max " : "oom_kill ")) == 0) continue;
    const std::string source = get_configured_limit(limits, index) == get_configured_limit(policy_limits, index)
                                   ? fmt::format("\"{}\" in the policy", get_policy_key(index))
                                   : "The caller's cgroup";
    lines +=
        fmt::format("papc: the command ran into its limit of {}. {} sets it.\n", describe_limit(limits, index), source);
  }
  return lines;
}

}  // namespace papc
