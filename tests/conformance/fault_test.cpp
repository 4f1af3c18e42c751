// When a system call fails on an enforcement path, the launch is refused or the compartment ends.
#include "fault.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "world.h"

namespace papc::test {
namespace {

using testing::HasSubstr;

// Reloads the shared daemon with an edited policy, and restores the original on destruction.
class ScopedPolicyEdit {
 public:
  ScopedPolicyEdit(const std::string& old_text, const std::string& new_text, const std::string& fault) {
    std::string policy = World::policy();
    policy.replace(policy.find(old_text), old_text.size(), new_text);
    const ScopedFault active_fault(fault);
    output = reload(policy);
  }
  ScopedPolicyEdit(const ScopedPolicyEdit&) = delete;
  ScopedPolicyEdit& operator=(const ScopedPolicyEdit&) = delete;
  ~ScopedPolicyEdit() { reload(World::policy()); }

  std::string output;

 private:
  static std::string reload(const std::string& policy) {
    write_file(World::daemon().policy_file(), policy, 0644);
    return shell("./papc policy reload --socket " + World::daemon().socket() + " 2>&1 || true", test_root());
  }
};

constexpr const char* local_peer_entry = R"({"address": "127.0.0.1:7001"},)";

// Connects to the local peer, with the secret loaded from an unlabelled file.
std::unique_ptr<Process> start_connected_probe() {
  auto probe = World::daemon().probe("analyst", World::path());
  for (const char* step : {"tcp a 127.0.0.1 7001", "load plain/key"}) EXPECT_EQ(probe->ask(step), "ok");
  return probe;
}

TEST(Faults, ControlAConnectionThatIsNotResetCarriesData) {
  World world;
  const auto probe = start_connected_probe();
  EXPECT_EQ(probe->ask("write a"), "ok");
  probe->finish();
  EXPECT_EQ(world.leak(), "a peer");
}

TEST(Faults, AConnectionThatCannotBeResetEndsItsCompartment) {
  for (const char* fault : {"diag-error", "diag-done", "diag-destroy"}) {
    World world;
    const auto probe = start_connected_probe();
    const ScopedPolicyEdit edit(local_peer_entry, "", fault);
    EXPECT_EQ(probe->ask("write a"), "ended") << fault;
    EXPECT_EQ(probe->finish(), 125);
    EXPECT_THAT(probe->errors(), HasSubstr("connection"));
    EXPECT_EQ(world.leak(), "") << fault;
  }
}

TEST(Faults, AFailedMembarrierEndsCompartmentsWhoseOpensTheKernelDecides) {
  const World world;
  const auto probe = World::daemon().probe("analyst", World::path());
  ASSERT_EQ(probe->ask("stat /"), "ok");
  const ScopedPolicyEdit edit("w/later", "w/elsewhere", "membarrier");
  EXPECT_EQ(probe->ask("stat /"), engine() == "lsm" ? "ended" : "ok") << edit.output;
}

TEST(Faults, ACompartmentEndsWithoutCgroupKill) {
  const World world;
  const auto probe = World::daemon().probe("clerk", World::path());
  ASSERT_EQ(probe->ask("stat /"), "ok");
  probe->tell("pause");
  const ScopedFault fault("cgroup-kill");
  kill(probe->pid(), SIGKILL);
  EXPECT_NO_THROW(
      shell("n=0; while pgrep -fx " + test_root() + "/probe >/dev/null; do [ $((n += 1)) -lt 100 ]; sleep 0.1; done"));
}

TEST(Faults, AFailedScanForHardLinksRefusesTheLaunch) {
  World world;
  shell("ln finance/key unlisted/alias", World::path());
  const auto run_copy = [](Process& probe) {
    for (const char* step : {"load unlisted/alias", "store shared/out"}) probe.ask(step);
    return probe.finish();
  };
  {
    const ScopedFault fault("directory-read");
    const auto probe = World::daemon().probe("analyst", World::path());
    EXPECT_EQ(run_copy(*probe), 125);
    EXPECT_THAT(probe->errors(), HasSubstr("failed: Input/output error"));
    EXPECT_EQ(world.leak(), "");
  }
  EXPECT_EQ(run_copy(*World::daemon().probe("analyst", World::path())), 0);
  EXPECT_EQ(world.leak(), "");
  run_copy(*bare_probe(World::path()));
  EXPECT_NE(world.leak(), "");
}

TEST(Faults, ALabelledFifoThatCannotBeMaskedIsNotOpened) {
  const World world;
  shell("mkfifo -m 666 finance/fifo", World::path());
  const ScopedFault fault("fifo-lookup");
  const char* step = "open a finance/fifo read,nonblock";
  EXPECT_EQ(World::daemon().probe("clerk", World::path())->ask(step), engine() == "lsm" ? "EACCES" : "ended");
  EXPECT_EQ(bare_probe(World::path())->ask(step), "ok");
}

TEST(Faults, APeerThatCannotBeRemovedStopsTheDaemon) {
  World world;
  const auto probe = start_connected_probe();
  Daemon& daemon = World::daemon();
  std::string policy = World::policy();
  write_file(daemon.policy_file(), policy.erase(policy.find(local_peer_entry), strlen(local_peer_entry)), 0644);
  const ScopedFault fault("map-delete");
  EXPECT_THROW(shell("./papc policy reload --socket " + daemon.socket(), test_root()), std::exception);
  EXPECT_EQ(daemon.stop(0), 1);
  World::discard_daemon();
  EXPECT_EQ(probe->ask("write a"), "ended");
  EXPECT_EQ(world.leak(), "");
}

}  // namespace
}  // namespace papc::test
