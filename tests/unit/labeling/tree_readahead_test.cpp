#include "labeling/tree_readahead.h"

#include <dirent.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <format>
#include <random>
#include <set>

namespace papc {
namespace {

constexpr int files_per_directory = 10;

// "/tree" has `fan_out` directories, each with `fan_out` more that hold the files.
class TreeReadaheadTest : public testing::Test {
 protected:
  static constexpr int fan_out = 20;

  static std::optional<std::vector<DirectoryEntry>> list(const std::string& path) {
    if (!path.starts_with("/tree")) return {};
    const bool has_files = std::ranges::count(path, '/') == 3;
    std::vector<DirectoryEntry> entries(has_files ? files_per_directory : fan_out);
    for (size_t index = 0; index < entries.size(); ++index)
      entries[index] = {std::to_string(index), 0, static_cast<unsigned char>(has_files ? DT_REG : DT_DIR)};
    return entries;
  }

  void open_file(int index) {
    const int directory = index / files_per_directory;
    const std::string path =
        std::format("/tree/{}/{}/{}", directory / fan_out, directory % fan_out, index % files_per_directory);
    if (!cached_.insert(path).second) return;
    ++miss_count_;
    readahead_.record_miss(path);
    while (const auto batch = readahead_.get_next_batch()) {
      for (const DirectoryEntry& entry : batch->entries) cached_.insert(batch->directory + "/" + entry.name);
    }
  }

  static constexpr int file_count = fan_out * fan_out * files_per_directory;
  TreeReadahead readahead_{list};
  std::set<std::string> cached_;
  size_t miss_count_ = 0;
};

TEST_F(TreeReadaheadTest, StaysAheadOfASequentialReader) {
  for (int index = 0; index < file_count; ++index) open_file(index);
  EXPECT_LT(miss_count_, file_count / 50);
}

TEST_F(TreeReadaheadTest, DoesLittleForARandomReader) {
  std::mt19937 random(1);
  for (int count = 0; count < 200; ++count) open_file(static_cast<int>(random() % file_count));
  EXPECT_LT(cached_.size(), 2 * miss_count_);
}

}  // namespace
}  // namespace papc
