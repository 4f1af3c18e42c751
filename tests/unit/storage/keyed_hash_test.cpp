#include "storage/keyed_hash.h"

#include <gtest/gtest.h>

#include <set>

#include "scratch.h"

namespace papc {
namespace {

using Hashing = InScratch;

TEST_F(Hashing, TellsLongPayloadsApartByEachByteAndByTheKey) {
  const KeyedHash hash(directory_ + "/one");
  const std::string text(200'000, 'a');
  std::set<std::string> hashes{hash(text), hash(text + '\0'), KeyedHash(directory_ + "/other")(text)};
  for (const size_t at : {0, 70'000, 199'999}) hashes.insert(hash(std::string(text).replace(at, 1, "b")));
  EXPECT_EQ(hashes.size(), 6);
  EXPECT_TRUE(hashes.contains(KeyedHash(directory_ + "/one")(text)));
}

TEST_F(Hashing, IncrementalHashEqualsOneShotHash) {
  const KeyedHash hash(directory_ + "/key");
  const std::string text = std::string(200, 'a') + std::string(100, 'b');
  for (size_t offset = 0; offset <= text.size(); ++offset) {
    IncrementalHash incremental(hash);
    incremental.update(text.substr(0, offset));
    incremental.update(text.substr(offset));
    EXPECT_EQ(incremental.finish(), hash(text));
  }
}

}  // namespace
}  // namespace papc
