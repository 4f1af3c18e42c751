#include "supervisor/reload_impact.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

using enum ipc::ReloadImpact::Outcome;

constexpr size_t max_uncertain_path_count = 256;

bool is_writable(papc_place place) { return (place.flags & PAPC_WRITABLE) != 0; }

bool is_absent(const Location& location, HostMounts& host) {
  const std::string path = host.get_table().path_of(location);
  struct stat status{};
  return host.get_table().locate(path) == location && host.is_reachable(path) && lstat(path.c_str(), &status) != 0 &&
         (errno == ENOENT || errno == ENOTDIR);
}

bool has_overlap(const Location& a, const Location& b) {
  return a.device == b.device && (is_within(a.path, b.path) || is_within(b.path, a.path));
}

// Each path by which a flow may have named something at or below `location`.
std::set<std::string> list_paths_to(const Location& location, const MountTable& own, const MountTable& host) {
  std::set<std::string> paths{host.path_of(location)};
  for (const MountTable* table : {&own, &host}) {
    for (const auto& [point, mount] : table->mounts()) {
      if (!has_overlap(location, mount.root)) continue;
      paths.insert(is_within(mount.root.path, location.path) ? point : rebase(location.path, mount.root.path, point));
    }
  }
  return paths;
}

// Connecting to a Unix socket caps a compartment at what the socket may be sent, and nothing later is checked.
bool may_keep_socket(const Compartment& compartment, papc_peer was, papc_peer now) {
  const uint64_t limit = was.label | was.accepts;
  const bool may_be_connected =
      (was.flags & PAPC_PEER_HOST) == 0 && papc_within(std::atomic_ref(compartment.state->cap).load(), limit);
  return !may_be_connected || ((now.flags & PAPC_PEER_HOST) == 0 && papc_within(now.label, was.label) &&
                               papc_within(limit, now.label | now.accepts));
}

bool gains_label(Label label, papc_place was, papc_place now) {
  return std::ranges::any_of(std::array{PAPC_OP_READ, PAPC_OP_LIST}, [&](papc_op op) {
    return papc_within(papc_raises_by(op, was), label.bits()) && !papc_within(papc_raises_by(op, now), label.bits());
  });
}

// Why a compartment of `label` must not keep what it opened in a place that has changed, or null.
const char* find_open_conflict(Label label, papc_place was, papc_place now) {
  if (gains_label(label, was, now)) return "which has gained a label";
  // Opening a file for writing raises the writer to its label, and holds it there.
  const auto may_hold = [&](papc_place place) { return is_writable(place) && Label(place.label) == label; };
  return may_hold(was) && !may_hold(now) ? "which it may no longer write" : nullptr;
}

bool accepts_less(papc_place was, papc_place now) {
  const auto is_closed = [](papc_place place) { return (place.flags & PAPC_LISTED) != 0 && !is_writable(place); };
  return !papc_within(was.label, now.label) || (is_closed(now) && !is_closed(was));
}

}  // namespace

std::vector<ipc::ReloadImpact> assess_new_paths(Compartment& compartment, const PathTable& before,
                                                HostMounts& host_mounts) {
  const MountTable& host = host_mounts.get_table();
  const PathTable& after = *compartment.paths;
  const CompartmentId id = compartment.id();
  const Label label = compartment.get_label();
  std::set<Location> locations;
  for (const PathTable* table : {&before, &after}) {
    for (const auto& [location, entry] : table->entries()) locations.insert(location);
  }

  std::vector<ipc::ReloadImpact> impacts;
  for (const Location& location : locations) {
    const papc_place was = before.at(location);
    const papc_place now = after.at(location);
    const auto format_reason = [&](const char* action, const char* conflict) {
      return fmt::format("{} {}, {}", action, printable(host.path_of(location)), conflict);
    };
    if (!may_keep_socket(compartment, before.peer_at(location), after.peer_at(location)))
      throw Error(format_reason("it may be connected to", "whose rules have changed"));
    // What is newly closed is a file of items' values, and those are looked for wherever they go.
    const bool is_same = was.label == now.label && ((was.flags ^ now.flags) & PAPC_INHERITED_FLAGS) == 0;
    if (is_same || (now.flags & (PAPC_IS_HIDDEN | PAPC_QUIET)) != 0) continue;
    if (impacts.empty()) impacts.push_back({id, renewed, "its places have changed"});
    if (is_absent(location, host_mounts)) continue;

    if (compartment.request->writes_file && accepts_less(was, now))
      throw Error(format_reason("its output may go to", "which takes less than it did"));
    if (papc_is_reported(was) == 0) compartment.unreported_locations.insert(location);
    if (papc_is_audited(PAPC_OP_READ, was) == 0 && READ_ONCE(compartment.state->has_unreported_reads) != 0)
      compartment.unreported_read_locations.insert(location);
    const char* conflict = find_open_conflict(label, was, now);
    if (conflict == nullptr) continue;
    // Opens are reported only in listed places, and under one of a file's names.
    const auto overlaps = [&](const Location& other) { return has_overlap(location, other); };
    if (std::ranges::any_of(compartment.unreported_locations, overlaps) || before.linked() != after.linked() ||
        (gains_label(label, was, now) && std::ranges::any_of(compartment.unreported_read_locations, overlaps)) ||
        impacts.size() > max_uncertain_path_count)
      throw Error(format_reason("it may have opened", conflict));
    for (const std::string& path : list_paths_to(location, compartment.mounts.value().get_mounts(), host))
      impacts.push_back({id, ends_if_opened, format_reason("it has opened", conflict), path});
  }
  return impacts;
}

}  // namespace papc
