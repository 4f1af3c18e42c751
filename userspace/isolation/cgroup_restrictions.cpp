#include "isolation/cgroup_restrictions.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

// `directory` and its ancestors, outermost first, without those that `shared_directory` is in.
std::vector<std::string> list_unshared_cgroups(std::string_view directory, std::string_view shared_directory) {
  std::vector<std::string> directories;
  for (; !directory.empty() && !is_within(shared_directory, directory); directory = parent_of(directory))
    directories.emplace(directories.begin(), directory);
  return directories;
}

// Of the text "LIMIT" or "QUOTA PERIOD": the limit, or the quota divided by the period. Infinity if there is no limit.
double parse_cgroup_limit(std::string_view text) {
  // Version 1 writes no limit as the largest multiple of the page size.
  if (text.empty() || text.starts_with("max") || to_number(text) >= 1ULL << 62) return INFINITY;
  const auto fields = split(text, ' ');
  return static_cast<double>(to_number(text)) / static_cast<double>(fields.size() > 1 ? to_number(fields[1]) : 1);
}

// The contents of `file` in whichever of `directories` sets the lowest limit, or "" if none sets one.
std::string read_lowest_limit(const std::vector<std::string>& directories, const std::string& file) {
  std::string lowest;
  for (const std::string& directory : directories) {
    std::string text = read_cgroup_file(directory + "/" + file);
    if (parse_cgroup_limit(text) < parse_cgroup_limit(lowest)) lowest = std::move(text);
  }
  return lowest;
}

auto read_cgroup_settings(const std::vector<std::string>& directories) {
  decltype(CgroupRestrictions::settings) settings;
  for (const std::string file : {"memory.high", "cpu.max"}) {
    if (std::string value = read_lowest_limit(directories, file); !value.empty()) settings.emplace_back(file, value);
  }
  for (const std::string& directory : directories) {
    if (read_cgroup_file(directory + "/cpuset.cpus").size() > 1)
      settings.emplace_back("cpuset.cpus", read_cgroup_file(directory + "/cpuset.cpus.effective"));
    // Each line is "MAJOR:MINOR KEY=VALUE...". A value of "max" would undo an ancestor's limit.
    const std::string devices = read_cgroup_file(directory + "/io.max");
    for (const auto line : split(devices, '\n')) {
      std::string value;
      for (const auto field : split(line, ' ')) {
        if (!field.ends_with("=max")) value.append(field).append(" ");
      }
      settings.emplace_back("io.max", std::move(value));
    }
  }
  return settings;
}

bool is_cgroup_attach_type(unsigned type) {
  constexpr unsigned first_unix_type = 49;  // BPF_CGROUP_UNIX_CONNECT, from Linux 6.7
  constexpr unsigned last_unix_type = 53;
  if (type >= first_unix_type) return type <= last_unix_type;
  const char* name = libbpf_bpf_attach_type_str(static_cast<bpf_attach_type>(type));
  return name != nullptr && std::string_view(name).contains("cgroup");
}

// The ids of the programs of `type` that run for members of `cgroup`.
std::vector<uint32_t> list_effective_programs(int cgroup, unsigned type) {
  std::array<uint32_t, 256> ids;
  uint32_t count = ids.size();
  if (bpf_prog_query(cgroup, static_cast<bpf_attach_type>(type), BPF_F_QUERY_EFFECTIVE, nullptr, ids.data(), &count) ==
      0) {
    return {ids.begin(), ids.begin() + count};
  }
  if (errno != EINVAL) fail("list the BPF programs of a cgroup");
  return {};  // this kernel lacks `type`
}

std::vector<CgroupRestrictions::Program> read_cgroup_programs(const std::string& directory,
                                                              const Cgroup& compartments) {
  const Fd cgroup = open_file(directory, O_RDONLY | O_DIRECTORY);
  std::vector<CgroupRestrictions::Program> programs;
  for (unsigned type = 0; type < 64; ++type) {
    if (!is_cgroup_attach_type(type)) continue;
    const std::vector<uint32_t> ids = list_effective_programs(cgroup.get(), type);
    const std::vector<uint32_t> shared_ids = ids.empty() ? ids : list_effective_programs(compartments.fd(), type);
    for (const uint32_t id : ids) {
      if (std::ranges::contains(shared_ids, id)) continue;
      const int fd = check(bpf_prog_get_fd_by_id(id), "open a BPF program of the caller's cgroup");
      programs.push_back({type, id, std::make_shared<const Fd>(fd)});
    }
  }
  return programs;
}

}  // namespace

CgroupRestrictions read_cgroup_restrictions(std::string_view memberships, const MountTable& mounts,
                                            const Cgroup& compartments) {
  const std::string directory = find_cgroup_directory(mounts, memberships, "");
  if (directory.empty()) {
    throw Error("the caller's cgroup is outside the daemon's cgroup namespace, so its limits are unknown",
                "Run the client in the daemon's namespace");
  }
  const std::vector<std::string> directories = list_unshared_cgroups(directory, compartments.path());
  CgroupRestrictions restrictions{.settings = read_cgroup_settings(directories)};
  if (!directories.empty()) restrictions.programs = read_cgroup_programs(directory, compartments);

  const std::string own_memberships = read_file("/proc/self/cgroup");
  auto limit = restrictions.limits.begin();
  for (const auto& [controller, legacy_file] : {std::pair{"memory", "memory.limit_in_bytes"}, {"pids", "pids.max"}}) {
    const std::string legacy_directory = find_cgroup_directory(mounts, memberships, controller);
    const std::string lowest =
        legacy_directory.empty()
            ? read_lowest_limit(directories, std::string(controller) + ".max")
            : read_lowest_limit(
                  list_unshared_cgroups(legacy_directory, find_cgroup_directory(mounts, own_memberships, controller)),
                  legacy_file);
    *limit++ = lowest.empty() ? std::nullopt : std::optional(to_number(lowest));
  }
  return restrictions;
}

void attach_programs(const CgroupRestrictions& restrictions, const Cgroup& cgroup) {
  for (const CgroupRestrictions::Program& program : restrictions.programs) {
    check(bpf_prog_attach(program.fd->get(), cgroup.fd(), static_cast<bpf_attach_type>(program.attach_type),
                          BPF_F_ALLOW_MULTI),
          "attach BPF program " + std::to_string(program.id) + " of the caller's cgroup to its compartment");
  }
}

}  // namespace papc
