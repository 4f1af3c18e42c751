// Keeps the addresses of the policy's named peers current, and writes them to the compartments' /etc/hosts.
#pragma once

#include <chrono>

#include "base/child_process.h"
#include "base/loop.h"
#include "labeling/peer_table.h"

namespace papc {

class HostNameResolver {
 public:
  // Lookups run as `account`. `on_change` runs after each, before `hosts_file` names a new address. If `hosts_file` is
  // empty, lookups are not repeated.
  HostNameResolver(Loop& loop, const std::vector<Peer>& peers, Account account, std::string hosts_file,
                   std::function<void()> on_change);

  // Looks every name up and waits for the result. Later lookups run in the background.
  void resolve_and_wait();
  void start_lookup();
  // Continues with the names of `other`, and keeps the known addresses of the names that are in both.
  void adopt_names(HostNameResolver& other);
  bool has_names() const { return !names_.empty(); }
  // Includes the addresses that a name had within the last hour, since a peer's old address may still hold its data.
  ResolvedNames get_addresses() const;

 private:
  using Clock = std::chrono::steady_clock;

  void finish_lookup();
  void publish_addresses();
  void warn_of_unresolved() const;
  void write_hosts_file();

  Loop& loop_;
  Account account_;
  std::map<std::string, std::map<IpAddress, Clock::time_point>> names_;
  ResolvedNames latest_;
  std::string hosts_file_;
  bool has_unwritten_names_ = true;
  std::function<void()> on_change_;
  Event timer_;
  std::optional<ChildProcess> lookup_;
  std::optional<Event> lookup_exited_;
};

}  // namespace papc
