#include "cli/policy_compiler.h"

#include <sched.h>
#include <spdlog/spdlog.h>
#include <sys/mount.h>

#include <filesystem>

#include "base/sealed_file.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "ipc/channel.h"
#include "labeling/hard_link_scan.h"
#include "labeling/host_mounts.h"
#include "policy/snapshot.h"

namespace papc {
namespace {

// Checking a policy looks its places up, and a user's hung mount must not block that.
void detach_unreachable_mounts() {
  HostMounts host(0);
  std::vector<std::string> points;
  for (const auto& [point, mount] : host.get_table().mounts()) {
    if (host.is_reachable(parent_of(point)) && !host.is_responsive(mount)) points.push_back(point);
  }
  if (points.empty()) return;
  check(unshare(CLONE_NEWNS), "create a mount namespace");
  check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make mounts private");
  for (const std::string& point : points) umount2(point.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
}

// Sends a CompilePolicyResponse on `channel`.
void send_compiled_policy(int channel, ipc::CompilePolicy request, bool is_reload) {
  try {
    if (geteuid() == 0) detach_unreachable_mounts();
    if (std::error_code missing; is_reload && std::filesystem::is_other(request.file, missing))
      throw Error(printable(request.file) + " is not a regular file, so it cannot be read again", "Restart the daemon");
    Snapshot snapshot = take_snapshot(request.file, std::move(request.owner_names));
    // At a reload, the mediator logs the warnings once the policy is in force.
    if (is_reload) {
      require_exact_case(PathTable(path_rules(snapshot.policy, "/~")));
    } else {
      for (const std::string& warning : snapshot.policy.warnings) spdlog::warn("{}", warning);
    }
    ipc::Packet table;
    ipc::encode(static_cast<EnforcementPolicy&>(snapshot.policy), table);
    ipc::CompiledPolicy compiled{seal_bytes(snapshot.bytes), std::move(table.bytes)};
    check(lseek(compiled.snapshot.get(), 0, SEEK_SET), "rewind the policy snapshot");
    ipc::send<ipc::CompilePolicyResponse>(channel, std::move(compiled));
  } catch (const std::exception& error) {
    ipc::send<ipc::CompilePolicyResponse>(channel, ipc::Failure{error.what()});
  }
}

}  // namespace

ipc::CompiledPolicy compile_initial_policy(const std::string& file) {
  auto [receiver, sender] = make_channel();
  const auto exit = ChildProcess({.keeps_all_fds = true}, [&] {
                      send_compiled_policy(sender.get(), {file}, false);
                      return std::string();
                    }).wait_for_result();
  sender.reset();
  return ipc::receive_compiled_policy(receiver.get(), exit.error_or(""));
}

int run_policy_compiler() try {
  ipc::Packet packet = ipc::receive_start_packet();
  send_compiled_policy(ipc::parent_channel_fd, ipc::decode_packet<ipc::CompilePolicy>(packet), true);
  return 0;
} catch (const std::exception& error) {
  write_all(STDERR_FILENO, std::string("papc: ") + error.what() + "\n");
  return 1;
}

}  // namespace papc
