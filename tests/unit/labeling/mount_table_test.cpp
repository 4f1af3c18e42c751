#include "labeling/mount_table.h"

#include <gtest/gtest.h>

namespace papc {
namespace {

TEST(MountTable, ReadsATableInWhichAnIdWasUsedAgain) {
  const MountTable table(
      "1 1 8:1 / / rw - ext4 /dev/sda rw\n"
      "5 1 0:5 / /a rw - tmpfs none rw\n"
      "6 5 0:6 / /a/b rw - tmpfs none rw\n"
      "5 6 0:7 / /a/b/c rw - tmpfs none rw\n");
  EXPECT_EQ(table.mounts().size(), 4);
  EXPECT_EQ(table.locate("/a/b/c/file"), (Location{kernel_device(0, 7), "/file"}));
}

}  // namespace
}  // namespace papc
