#include "labeling/symlink_resolver.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "base/text.h"
#include "labeling/path_table.h"

namespace papc {
namespace {

class SymlinkResolverTest : public testing::Test {
 protected:
  SymlinkResolverTest() {
    std::filesystem::create_directories(root_ + "/real/inner");
    std::filesystem::create_symlink("real/inner", root_ + "/link");
    std::filesystem::create_symlink("link/../other", root_ + "/through_parent");
    std::filesystem::create_symlink("loop", root_ + "/loop");
  }
  ~SymlinkResolverTest() override { std::filesystem::remove_all(root_); }

  std::string root_ = std::filesystem::canonical(testing::TempDir()) / ("papc-links-" + std::to_string(getpid()));
};

TEST_F(SymlinkResolverTest, FollowsLinksAsTheKernelDoes) {
  SymlinkResolver resolver;
  EXPECT_EQ(resolver.resolve_path(root_ + "/link/absent/file"), root_ + "/real/inner/absent/file");
  EXPECT_EQ(resolver.resolve_path(root_ + "/through_parent"), root_ + "/real/other");
  EXPECT_EQ(resolver.resolve_path(root_ + "/loop/file"), std::unexpected(ELOOP));
}

TEST_F(SymlinkResolverTest, ReadsNoLinkThatIsUnreachable) {
  struct NoAccess : PathAccess {
    bool is_reachable(std::string_view path) override { return !path.ends_with("/link"); }
  } access;
  EXPECT_EQ(SymlinkResolver(access).resolve_path(root_ + "/link"), root_ + "/link");
}

TEST_F(SymlinkResolverTest, ATableIsStaleOnceALinkIsAddedRemovedOrRetargeted) {
  const PathTable table({{root_ + "/link", {1, PAPC_LISTED}}, {root_ + "/plain", {1, PAPC_LISTED}}});
  const auto is_current = [&] {
    SymlinkResolver resolver;
    DirectoryStamps stamps;
    return table.has_current_links(resolver, stamps);
  };
  EXPECT_TRUE(is_current());
  std::filesystem::create_symlink("real", root_ + "/plain");
  EXPECT_FALSE(is_current());
  std::filesystem::remove(root_ + "/plain");
  EXPECT_TRUE(is_current());
  std::filesystem::remove(root_ + "/link");
  EXPECT_FALSE(is_current());
  std::filesystem::create_symlink("real", root_ + "/link");
  EXPECT_FALSE(is_current());
}

TEST_F(SymlinkResolverTest, ADirectoryHasAStampOnlyIfItIsOldAndIsNoLink) {
  SymlinkResolver resolver;
  EXPECT_EQ(resolver.get_directory_stamp(root_ + "/real"), std::nullopt);
  std::filesystem::create_symlink("/usr/share", root_ + "/old");
  EXPECT_EQ(resolver.get_directory_stamp(root_ + "/old"), std::nullopt);
  EXPECT_NE(resolver.get_directory_stamp("/usr/share"), resolver.get_directory_stamp("/usr/lib"));
}

}  // namespace
}  // namespace papc
