#include "base/text.h"

#include <gmock/gmock.h>

namespace papc {
namespace {

TEST(Printable, KeepsText) { EXPECT_EQ(printable("naïve 🙂 \"a\""), "naïve 🙂 \"a\""); }

TEST(Printable, EscapesWhatATerminalWouldActOn) {
  EXPECT_EQ(printable("\x1b[2J\n\x7f"), R"(\u001b[2J\u000a\u007f)");
  EXPECT_EQ(printable("\u009b\u2028\u200b"), R"(\u009b\u2028\u200b)");
  EXPECT_EQ(printable(std::string_view("a\0b", 3)), R"(a\u0000b)");
}

TEST(Printable, TellsStrayBytesFromTheirEscapes) {
  EXPECT_EQ(printable("\xff\xc3"), R"(\xff\xc3)");
  EXPECT_EQ(printable(R"(\xff)"), R"(\\xff)");
}

TEST(Split, DropsEmptyPieces) {
  EXPECT_THAT(split(",a,,b,", ','), testing::ElementsAre("a", "b"));
  EXPECT_THAT(split("", ','), testing::IsEmpty());
}

TEST(StatusFiles, GiveAFieldAndItsNumber) {
  constexpr std::string_view status = "PPid:\t1\nPid:\t 42 kB\nEmpty:\n";
  EXPECT_EQ(to_number(field_of(status, "Pid:")), 42);
  EXPECT_EQ(field_of(status, "Empty:"), "");
  EXPECT_EQ(to_number(field_of(status, "Absent:")), 0);
}

TEST(Names, CannotBePathsOptionsOrLists) {
  EXPECT_TRUE(is_name("a-b_c.9"));
  EXPECT_TRUE(is_name(std::string(64, 'a')));
  EXPECT_FALSE(is_name(std::string(65, 'a')));
  for (const char* name : {"", "..", "-a", "a/b", "a,b", "a b", "é"}) EXPECT_FALSE(is_name(name)) << name;
}

TEST(Paths, AreComparedByWholeNames) {
  EXPECT_TRUE(is_within("/a", "/a"));
  EXPECT_TRUE(is_within("/a/b", "/a"));
  EXPECT_TRUE(is_within("/a", "/"));
  EXPECT_FALSE(is_within("/ab", "/a"));
  EXPECT_FALSE(is_within("/", "/a"));
}

TEST(Paths, ExpandOnlyALeadingTilde) {
  EXPECT_EQ(expand_home("~", "/home/ana"), "/home/ana");
  EXPECT_EQ(expand_home("~/a", "/home/ana"), "/home/ana/a");
  EXPECT_EQ(expand_home("~/a", "/"), "/a");
  for (const char* path : {"~wim/a", "/a/~", "a", ""}) EXPECT_EQ(expand_home(path, "/home/ana"), path);
}

TEST(Paths, HaveOneSlashAtTheRoot) {
  EXPECT_EQ(rebase("/a/b", "/a", "/"), "/b");
  EXPECT_EQ(rebase("/a/b", "/", "/c"), "/c/a/b");
  EXPECT_EQ(rebase("/a", "/a", "/"), "/");
  EXPECT_EQ(parent_of("/a/b"), "/a");
  EXPECT_EQ(parent_of("/a"), "/");
  EXPECT_EQ(parent_of("/"), "/");
}

}  // namespace
}  // namespace papc
