#include "labeling/path_table.h"

#include <gtest/gtest.h>

namespace papc {
namespace {

constexpr uint32_t disk = 8 << 20 | 1;
constexpr uint32_t writable = PAPC_LISTED | PAPC_WRITABLE;

// The root is listed after its children, as it is after a switch of roots.
MountTable mounts_with(const std::string& more) {
  return MountTable("21 30 0:5 / /proc rw - proc proc rw\n30 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n" + more);
}

TEST(MountTable, FollowsTheTopmostMount) {
  const MountTable table = mounts_with(
      "31 30 0:40 / /none/a/b rw - tmpfs hidden rw\n"
      "32 30 8:1 /my\\040files /none/a rw - ext4 /dev/sda1 rw\n"
      "33 30 0:41 / /none/c rw - tmpfs under rw\n"
      "34 33 0:42 / /none/c rw - tmpfs over rw\n");
  EXPECT_EQ(table.locate("/none/a/b/f"), (Location{disk, "/my files/b/f"}));
  EXPECT_EQ(table.locate("/none/ab"), (Location{disk, "/none/ab"}));
  EXPECT_EQ(table.locate("/none/c"), (Location{42, "/"}));
  EXPECT_EQ(table.path_of({42, "/x"}), "/none/c/x");
}

TEST(PathTable, LetsOnlyANestedPlaceLowerALabel) {
  PathTable places({{"/none/high", {1, writable}},
                    {"/none/high/public", {0, writable}},
                    {"/none/low", {0, writable}},
                    {"/none/window", {0, writable}}});
  places.extend(
      mounts_with("31 30 8:1 /none/high/sub /none/low/inside rw - ext4 /dev/sda1 rw\n"
                  "32 30 8:1 /none/high/other /none/window rw - ext4 /dev/sda1 rw\n"));
  EXPECT_EQ(places.at({disk, "/none/high/public/f"}).label, 0U);
  EXPECT_EQ(places.at({disk, "/none/high/publication"}).label, 1U);
  for (const char* path : {"/none/high/sub/f", "/none/high/other/f"}) {
    EXPECT_EQ(places.at({disk, path}).label, 1U) << path;
    EXPECT_EQ(places.at({disk, path}).flags, PAPC_LISTED) << path;
  }
  EXPECT_EQ(places.at({disk, "/none"}).flags, PAPC_IS_ANCESTOR);
}

TEST(PathTable, KeepsAMountThatTheHostHasDropped) {
  PathTable places({{"/none/high", {1, writable}}});
  places.extend(mounts_with("31 30 0:40 / /none/high/sub rw - tmpfs below rw\n"));
  places.extend(mounts_with(""));
  EXPECT_EQ(places.at({40, "/f"}).label, 1U);
}

}  // namespace
}  // namespace papc
