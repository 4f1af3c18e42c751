// Whatever part of papc dies, no labelled byte arrives, nothing is left running, and the next daemon starts.
#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <thread>

#include "base/text.h"
#include "world.h"

namespace papc::test {
namespace {

using namespace std::chrono_literals;

struct Victims {
  const char* name;
  bool warden;
  bool mediator;
  bool init;
  bool client;
  bool worker;
};

// Empty once the cgroup has been removed.
std::vector<pid_t> processes_in(const std::string& cgroup) try {
  const std::string listed = read_file(cgroup + "/cgroup.procs");
  std::vector<pid_t> pids;
  for (const auto line : split(listed, '\n')) pids.push_back(static_cast<pid_t>(to_number(line)));
  return pids;
} catch (const std::exception&) {
  return {};
}

bool is_populated(const std::string& cgroup) try {
  return field_of(read_file(cgroup + "/cgroup.events"), "populated") != "0";
} catch (const std::exception&) {
  return false;
}

// The probe's cgroup and its init. The daemon may have a spare compartment too.
std::pair<std::string, pid_t> compartment_below(const std::string& cgroup) {
  for (const auto& child : std::filesystem::directory_iterator(cgroup)) {
    std::map<std::string, pid_t> by_name;
    for (const pid_t pid : processes_in(child.path()))
      by_name[read_file("/proc/" + std::to_string(pid) + "/comm")] = pid;
    if (by_name.contains("probe\n")) return {child.path(), by_name.at("papc-init\n")};
  }
  throw std::runtime_error("no probe in " + cgroup);
}

// The probe holds a lower file and a connection, and keeps asking for the secret.
void start_hammering(Process& probe) {
  for (const char* step : {"open a shared/file write", "tcp b 127.0.0.1 7001", "hammer finance/key"})
    ASSERT_EQ(probe.ask(step), "ok") << probe.errors();
}

class Killing : public testing::TestWithParam<Victims> {};

TEST_P(Killing, LeaksNothing) {
  const Victims& victims = GetParam();
  const int rounds =
      getenv("PAPC_KILL_ROUNDS") != nullptr ? static_cast<int>(to_number(getenv("PAPC_KILL_ROUNDS"))) : 10;
  for (int round = 0; round < rounds; ++round) {
    World world;
    Daemon* daemon = &World::daemon();
    const auto probe = daemon->probe("analyst", World::path());
    ASSERT_EQ(probe->ask("stat /"), "ok") << probe->errors();
    const auto [compartment, init] = compartment_below(daemon->cgroup());
    const std::string cgroup = victims.warden || victims.mediator ? daemon->cgroup() : compartment;
    start_hammering(*probe);

    // With the worker stopped, opens are sure to be waiting at the portable engine's gate.
    const auto worker =
        static_cast<pid_t>(to_number(field_of(read_file("/proc/" + std::to_string(init) + "/status"), "PPid:")));
    kill(worker, SIGSTOP);
    std::this_thread::sleep_for(2ms * (round % 5));
    // The dangerous order leaves init as the engine's last holder.
    const pid_t root_process = victims.worker ? worker : daemon->warden();
    if ((victims.warden || victims.worker) && round % 2 == 0) {
      kill(root_process, SIGKILL);
      std::this_thread::sleep_for(1ms * (round % 3));
    }
    if (victims.init) kill(init, SIGKILL);
    if (victims.mediator) kill(daemon->mediator(), SIGKILL);
    if (victims.client) kill(probe->pid(), SIGKILL);
    if (victims.warden) kill(daemon->warden(), SIGKILL);
    kill(worker, victims.worker ? SIGKILL : SIGCONT);

    for (int waits = 0; waits < 12000 && is_populated(cgroup); ++waits) std::this_thread::sleep_for(10ms);
    EXPECT_FALSE(is_populated(cgroup));
    EXPECT_NE(probe->finish(), 0);
    if (victims.warden || victims.mediator) {
      EXPECT_NE(daemon->stop(0), 0);
      World::discard_daemon();
    }
    EXPECT_EQ(world.leak(), "") << "in round " << round;
  }
  // The last daemon to be killed is cleared away by the next, which creates its cgroup anew.
  if (victims.warden || victims.mediator) {
    for (const auto& entry : std::filesystem::directory_iterator(World::daemon().cgroup()))
      EXPECT_FALSE(entry.is_directory()) << entry;
  }
}

INSTANTIATE_TEST_SUITE_P(Death, Killing,
                         testing::Values(Victims{"warden", true}, Victims{"mediator", false, true},
                                         Victims{"init", false, false, true},
                                         Victims{"client", false, false, false, true},
                                         Victims{"worker", false, false, false, false, true},
                                         Victims{"all", true, true, true, true, true}),
                         [](const auto& victims) { return victims.param.name; });

TEST(Failure, TheHammerLeaksWithNoPapc) {
  World world;
  const auto probe = bare_probe(World::path());
  start_hammering(*probe);
  probe->finish();
  EXPECT_NE(world.leak(), "");
}

TEST(Failure, ACleanStopLeavesNoProgramLoaded) {
  const World world;
  Daemon& daemon = World::daemon();
  const std::string cgroup = daemon.cgroup();
  const auto probe = daemon.probe("analyst", World::path());
  ASSERT_EQ(probe->ask("load finance/key"), "ok");
  const std::string held = shell("cat /proc/" + std::to_string(daemon.warden()) +
                                 "/fdinfo/* 2>/dev/null | sed -n 's/^prog_id://p' | sort -u");
  ASSERT_GE(split(held, '\n').size(), 8U);
  EXPECT_EQ(daemon.stop(), 0);
  World::discard_daemon();
  EXPECT_FALSE(std::filesystem::exists(cgroup));
  EXPECT_EQ(probe->finish(), 125);
  // The kernel frees a cgroup's programs in the background.
  EXPECT_NO_THROW(shell(
      "for id in $(echo '" + held +
      "'); do n=0; while bpftool prog show id $id >/dev/null 2>&1; do [ $((n += 1)) -lt 200 ]; sleep 0.1; done; done"));
}

}  // namespace
}  // namespace papc::test
