#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "base/fd.h"
#include "samples.h"

namespace papc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ValueFile : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(directory_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  Policy load(const std::string& name, const std::string& content) {
    write_file(directory_ + "/" + name, content);
    return parse_policy(with_items(R"({"id":"a","owner":"hr","abstraction":"x","values_from":")" + name + "\"}"),
                        directory_ + "/policy.json");
  }

  std::string directory_ = testing::TempDir() + "papc-XXXXXX";
};

TEST_F(ValueFile, ReadsDotenv) {
  const Policy policy = load("settings",
                             "\ufeff# keys\r\nexport A=first-key # note\r\nDEBUG=true\r\n\r\nB = 'two # \\n words'\r\n"
                             "C=\"over\r\nlines \\\"q\\\"\" # note\r\nPORT=8080\nEMPTY=\nD=pass#word\nENV=Production");
  EXPECT_THAT(policy.items.at(0).values, ElementsAre("first-key", "two # \\n words", "over\nlines \"q\"", "pass#word"));
  EXPECT_THAT(policy.warnings, ElementsAre(HasSubstr("skipped at line 3, 8, 11.")));
  EXPECT_THAT(policy.value_files, ElementsAre(directory_ + "/settings"));
}

TEST_F(ValueFile, ReadsOneValueALine) {
  const Policy policy = load("list.txt", "# names\nQUJDRA==\n  Ana Lima \r\n\"quoted\"\n#hash\nkey=value\nab\n");
  EXPECT_THAT(policy.items.at(0).values, ElementsAre("QUJDRA==", "Ana Lima", "quoted", "#hash", "key=value"));
}

TEST_F(ValueFile, RefusesWhatGivesNoValues) {
  EXPECT_THROW(load(".env", "a=1\n"), Error);
  EXPECT_THROW(load("wide", std::string("\xff\xfes\0e\0c\0", 8)), Error);
}

}  // namespace
}  // namespace papc
