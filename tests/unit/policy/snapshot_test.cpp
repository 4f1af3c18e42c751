#include "policy/snapshot.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "base/fd.h"
#include "policy/additions.h"
#include "samples.h"

namespace papc {
namespace {

Snapshot take_text_snapshot(const std::string& text, const Policy& in_force = {}) {
  const std::string file = testing::TempDir() + "papc-snapshot-" + std::to_string(getpid());
  write_file(file, text);
  const std::shared_ptr<void> removal(nullptr, [&](void*) { std::filesystem::remove(file); });
  std::vector<std::string> owner_names;
  owner_names.reserve(in_force.owners.size());
  for (const Owner& owner : in_force.owners) owner_names.push_back(owner.name);
  return take_snapshot(file, owner_names);
}

Policy reloaded(const std::string& owners, const Policy& in_force) {
  return load_snapshot(take_text_snapshot(with_owners(owners), in_force).bytes);
}

TEST(Snapshot, KeepsPlacesAndItems) {
  const std::string keys = R"("items":[{"id":"a","owner":"hr","values":["Heron"],"abstraction":"x"}],
                              "places":[{"path":"/srv","label":["hr"]}])";
  const Policy policy = load_snapshot(take_text_snapshot("\ufeff" + with_keys(keys) + "\r\n// }").bytes);
  EXPECT_EQ(policy.places.at(0).path, "/srv");
  EXPECT_THAT(policy.items.at(0).values, testing::ElementsAre("Heron"));
}

TEST(Snapshot, OwnersKeepTheirBitsAndADroppedOneRestsForAReload) {
  const Policy first = reloaded(R"("a":{},"b":{})", {});
  const Policy second = reloaded(R"("c":{},"b":{})", first);
  EXPECT_EQ(second.owner_label("b"), first.owner_label("b"));
  EXPECT_EQ(second.owner_label("c"), Label::of_owner(2));
  EXPECT_EQ(second.join(Label(UINT64_MAX), ","), "b,c");
  EXPECT_FALSE(second.owner_label(""));
  EXPECT_EQ(reloaded(R"("d":{},"c":{},"b":{})", second).owner_label("d"), Label::of_owner(0));
}

TEST(Snapshot, SaysHowToReplaceOneOfSixtyFourOwners) {
  std::string others;
  for (int i = 1; i < 64; ++i) others += ",\"o" + std::to_string(i) + "\":{}";
  const Policy full = reloaded(R"("old":{})" + others, {});
  EXPECT_THAT([&] { reloaded(R"("new":{})" + others, full); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("add the new ones in the next")));
}

TEST(Additions, SuitAnEmptyAFullAndAMissingList) {
  for (const std::string& text : {with_places(""), with_places(R"({"path":"/a"})"), with_peers(" /* none */ ")}) {
    const Policy before = parse_policy(text, sample_file);
    const Policy after = parse_policy(
        policy::with_additions({text, sample_file}, {{"places", {{R"({"path":"/b"})", "b"}, {R"({"path":"/c"})", "c"}}},
                                                     {"peers", {{R"({"address":"127.0.0.1:1"})", "d"}}}}),
        sample_file);
    EXPECT_EQ(after.places.size(), before.places.size() + 2);
    EXPECT_EQ(after.peers.size(), 1U);
  }
}

}  // namespace
}  // namespace papc
