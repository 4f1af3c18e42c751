#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/additions.h"
#include "samples.h"

namespace papc {
namespace {

constexpr const char* policy_with_commas = R"({
  "version": 1,
  "owners": {"hr": {},},
  "principals": {"analyst": {"users": [0,], /* ,] */ },},
  "servers": {"a": {"profile": {"tools": {"t": {"channel": "tool", "effect": "send", "payload": ["/a",],},},},},},
  "items": [{"id": "a", "owner": "hr", "abstraction": "x", "values": ["a,]", "b\",}",],},],
  "places": [{"path": "/srv",}, // last
  ],
})";

TEST(TrailingComma, IsAcceptedAndStringsAreUnchanged) {
  const Policy policy = parse_policy(policy_with_commas, sample_file);
  EXPECT_THAT(policy.items.at(0).values, testing::ElementsAre("a,]", "b\",}"));
  EXPECT_THAT(policy.servers.at("a").profile.tools.at("t").payload, testing::ElementsAre("/a"));
  EXPECT_EQ(policy.places.size(), 1U);
}

TEST(TrailingComma, SurvivesAdditions) {
  const policy::Source source(policy_with_commas, sample_file);
  const std::string text =
      policy::with_additions(source, {{"places", {{.entry = R"({"path": "/opt"})", .comment = "new"}}},
                                      {"peers", {{.entry = R"({"address": "::1"})", .comment = "new"}}}});
  const Policy policy = parse_policy(text, sample_file);
  EXPECT_EQ(policy.places.size(), 2U);
  EXPECT_EQ(policy.peers.size(), 1U);
  EXPECT_THAT(text, testing::HasSubstr(R"({"path": "/srv",}, // last)"));
}

}  // namespace
}  // namespace papc
