#include "storage/label_store.h"

#include "scratch.h"

namespace papc {
namespace {

using LabelStoreTest = InScratch;
using Labels = std::map<ConversationKey, Sources>;

TEST_F(LabelStoreTest, KeepsEachOwnersFirstSource) {
  LabelStore(directory_).add({1, "chat"}, {{"finance", "first"}});
  LabelStore(directory_).add({1, "chat"}, {{"finance", "second"}, {"hr", ""}});
  EXPECT_EQ(LabelStore(directory_).load(), (Labels{{{1, "chat"}, {{"finance", "first"}, {"hr", ""}}}}));
}

TEST_F(LabelStoreTest, ClearsOneConversationOfOneUser) {
  LabelStore store(directory_);
  const Sources sources{{"finance", ""}};
  for (const ConversationKey& key : {ConversationKey{1, "a"}, {1, "b"}, {2, "a"}}) store.add(key, sources);
  store.clear({1, "a"});
  EXPECT_EQ(store.load(), (Labels{{{1, "b"}, sources}, {{2, "a"}, sources}}));
}

}  // namespace
}  // namespace papc
