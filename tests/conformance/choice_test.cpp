// Which engine the daemon takes. $PAPC_EXPECT says what this kernel does with BPF LSM programs: "lsm" if it runs them,
// "inactive" if it only loads them. Where it is not set, the daemon must only agree with itself.
#include <gmock/gmock.h>

#include "base/text.h"
#include "fault.h"
#include "world.h"

namespace papc::test {
namespace {

using testing::HasSubstr;

TEST(Choice, IsLsmOnlyWhereItEnforces) {
  const World world;
  const std::string expected = getenv("PAPC_EXPECT") != nullptr ? getenv("PAPC_EXPECT") : "";
  const std::string policy = test_root() + "/choice.json";
  const std::string socket = test_root() + "/choice.sock";
  write_file(policy, World::policy());
  const auto daemon = [&](const char* engine) {
    return Command{test_root() + "/papc",         "daemon",   "--policy", policy,     "--state",
                   test_root() + "/choice.state", "--socket", socket,     "--engine", engine};
  };

  std::string status;
  {
    Process automatic(daemon("auto"), 0, "/");
    ASSERT_TRUE(automatic.await_error("ready")) << automatic.errors();
    status = shell("./papc status --socket " + socket, test_root());
    Process reader({test_root() + "/papc", "exec", "--socket", socket, "--as", "clerk", "--", "cat", "finance/key"},
                   user, World::path());
    EXPECT_EQ(reader.finish(), 1);
    EXPECT_EQ(reader.output(), "");
  }
  // The other tests' daemon was started with --engine lsm.
  if (engine() == "lsm") {
    EXPECT_THAT(status, HasSubstr("lsm (it passed a live refusal test)"));
    return;
  }
  Process forced(daemon("lsm"), 0, "/");
  const bool enforces = forced.await_error("ready");
  if (!expected.empty()) EXPECT_EQ(enforces, expected == "lsm");
  if (enforces) {
    EXPECT_THAT(status, HasSubstr("lsm (it passed a live refusal test)"));
    return;
  }
  const char* remedy = expected == "inactive" ? "does not run them. Add bpf to the lsm= list" : "BPF LSM programs";
  EXPECT_EQ(forced.finish(), 1);
  EXPECT_THAT(forced.errors(), testing::AllOf(HasSubstr("the lsm engine cannot enforce here"), HasSubstr(remedy),
                                              HasSubstr("--engine portable")));
  EXPECT_THAT(status, testing::AllOf(HasSubstr("portable (lsm is not available"), HasSubstr(remedy)));
}

// Hooks that could refuse each other's operation are in different sets.
TEST(Choice, IsNotLsmIfAnyHookIsInactive) {
  const std::string policy = test_root() + "/hooks.json";
  write_file(policy, World::policy());
  // Before Linux 6.2, the hooks for extended attributes also receive ACLs.
  const bool has_acl_hooks = !read_file("/proc/sys/kernel/osrelease").starts_with("6.1.");
  const std::string first_set =
      "d_instantiate file_open inode_link inode_mkdir inode_mknod inode_readlink inode_unlink sb_statfs socket_bind "
      "inode_remove_acl inode_set_acl";
  const std::string second_set =
      "file_free_security file_receive inode_create inode_rename inode_rmdir inode_setattr inode_symlink path_notify "
      "unix_stream_connect";
  const std::string xattr_hooks = " inode_removexattr inode_setxattr";
  for (const std::string& hooks :
       {first_set + (has_acl_hooks ? "" : xattr_hooks), second_set + (has_acl_hooks ? xattr_hooks : "")}) {
    const ScopedFault fault(hooks);
    Process daemon(make_faultable_command({"daemon", "--policy", policy, "--state", test_root() + "/hooks.state",
                                           "--socket", test_root() + "/hooks.sock", "--engine", "lsm"}),
                   0, "/");
    ASSERT_FALSE(daemon.await_error("ready"));
    EXPECT_EQ(daemon.finish(), 1);
    if (engine() != "lsm") return;
    const std::string_view errors = daemon.errors();
    constexpr std::string_view prefix = "have no effect: ";
    ASSERT_THAT(errors, HasSubstr(prefix));
    const std::string_view reported = errors.substr(errors.find(prefix) + prefix.size());
    EXPECT_THAT(split(reported.substr(0, reported.find('.')), ' '),
                testing::UnorderedElementsAreArray(split(hooks, ' ')));
  }
}

}  // namespace
}  // namespace papc::test
