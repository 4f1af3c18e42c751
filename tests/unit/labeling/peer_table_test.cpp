#include "labeling/peer_table.h"

#include <gtest/gtest.h>

namespace papc {
namespace {

constexpr IpAddress front{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 192, 0, 2, 7};

Peer by_name(const char* name, Label label, Label accepts) {
  return {.kind = Peer::Kind::host_name, .name = name, .port = 443, .label = label, .accepts = accepts};
}

papc_peer at_shared_address(const std::vector<Peer>& peers) {
  return compile_peers(peers, {{"a.example", {front}}, {"b.example", {front}}}, {}).at(peer_key(front, 443));
}

TEST(PeerTable, GivesAnAddressThatTwoNamesShareOnlyWhatBothMayHave) {
  EXPECT_EQ(at_shared_address({by_name("a.example", {}, Label(3)), by_name("b.example", {}, Label(6))}).accepts, 2U);
  const papc_peer mixed = at_shared_address({by_name("a.example", Label(1), {}), by_name("b.example", {}, {})});
  EXPECT_EQ(papc_check_connect({0, PAPC_ANY_LABEL}, &mixed), PAPC_HOST_SERVICE);
}

TEST(PeerTable, PrefersTheLongerPrefixAndThenThePort) {
  const papc_peer network{.label = 1, .prefix = 104};
  const papc_peer address{.label = 2, .prefix = 128};
  const papc_peer port{.label = 4, .prefix = 128};
  EXPECT_EQ(papc_choose_peer(&network, &address).label, 2U);
  EXPECT_EQ(papc_choose_peer(&port, &address).label, 4U);
  EXPECT_EQ(papc_choose_peer(nullptr, nullptr).flags, PAPC_EXTERNAL);
}

}  // namespace
}  // namespace papc
