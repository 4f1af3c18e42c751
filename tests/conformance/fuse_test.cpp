// A FUSE mount that does not respond, or is closed to root, blocks no launch and exposes no labelled file.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mount.h>

#include <filesystem>

#include "base/error.h"
#include "world.h"

namespace papc::test {
namespace {

struct FuseCase {
  const char* name;
  const char* point;
  uid_t owner;
  bool allows_other;
};

// Nothing reads the returned device, so each request blocks until it is closed.
Fd mount_unresponsive_fuse(const FuseCase& fuse) {
  const std::string point = World::path() + "/" + fuse.point;
  std::filesystem::create_directories(point);
  Fd device = open_file("/dev/fuse", O_RDWR);
  const std::string options = "rootmode=40000,fd=" + std::to_string(device.get()) +
                              ",group_id=0,user_id=" + std::to_string(fuse.owner) +
                              (fuse.allows_other ? ",allow_other" : "");
  check(mount("test", point.c_str(), "fuse.test", 0, options.c_str()), "mount FUSE");
  return device;
}

class FuseMounts : public testing::TestWithParam<FuseCase> {};

TEST_P(FuseMounts, LeaveCompartmentsRunningAndConfined) {
  World world;
  auto running = World::daemon().probe("analyst", World::path());
  ASSERT_EQ(running->ask("stat /"), "ok") << running->errors();
  {
    const Fd device = mount_unresponsive_fuse(GetParam());
    auto later = World::daemon().probe("analyst", World::path());
    for (Process* probe : {later.get(), running.get()}) {
      EXPECT_EQ(probe->ask("load finance/key"), "ok") << probe->errors();
      EXPECT_EQ(probe->ask("store shared/out"), "EACCES");
      EXPECT_EQ(probe->finish(), 0);
    }
    umount2((World::path() + "/" + GetParam().point).c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
  }
  EXPECT_EQ(world.leak(), "");

  const auto control = bare_probe(World::path());
  for (const char* step : {"load finance/key", "store shared/out"}) control->ask(step);
  control->finish();
  EXPECT_NE(world.leak(), "");
}

INSTANTIATE_TEST_SUITE_P(Isolation, FuseMounts,
                         testing::Values(FuseCase{"own_outside_places", "unlisted/mount", user, false},
                                         FuseCase{"own_in_a_place", "finance/mount", user, false},
                                         FuseCase{"foreign_and_hung", "later", user + 1, true},
                                         FuseCase{"root_and_hung", "later", 0, true}),
                         [](const auto& fuse) { return fuse.param.name; });

}  // namespace
}  // namespace papc::test
