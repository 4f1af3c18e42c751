#pragma once

#include <gtest/gtest.h>

#include <filesystem>

namespace papc {

// A test with a directory of its own.
class InScratch : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(directory_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  std::string directory_ = testing::TempDir() + "papc-XXXXXX";
};

}  // namespace papc
