#include <arpa/inet.h>
#include <gtest/gtest.h>

#include "samples.h"

namespace papc {
namespace {

using Strings = std::vector<std::string>;

TEST(Policy, LoadsTheExample) {
  const Policy policy = load_policy(PAPC_SOURCE_DIR "/policies/../policies/example.jsonc");
  const Label billing = Label::of_owner(1);
  EXPECT_EQ(policy.file, PAPC_SOURCE_DIR "/policies/example.jsonc");
  EXPECT_EQ(policy.owner_label("billing"), billing);
  EXPECT_EQ(policy.owner_label("nobody"), std::nullopt);
  EXPECT_EQ(policy.names(Label(3)), (Strings{"billing", "patients"}));
  EXPECT_EQ(policy.owners.at(0).release, Release::abstract);
  EXPECT_EQ(policy.owners.at(1).release, Release::rewrite);

  EXPECT_EQ(policy.principals.at(0).groups, Strings{"clinic"});
  EXPECT_EQ(policy.principals.at(1).clearance, billing);
  EXPECT_EQ(policy.principals.at(1).privilege, 3);
  EXPECT_EQ(policy.principals.at(2).users, (Strings{"noor", "1007"}));

  EXPECT_TRUE(policy.places.at(0).writable);
  EXPECT_FALSE(policy.places.at(1).writable);
  EXPECT_TRUE(policy.places.at(1).public_names);
  EXPECT_EQ(policy.places.at(1).label, billing);
  EXPECT_EQ(policy.places.at(2).zone, Zone::shared);

  EXPECT_EQ(policy.peers.at(0).zone, Zone::private_);
  EXPECT_EQ(policy.peers.at(1).label, billing);
  EXPECT_EQ(policy.peers.at(2).accepts, billing);
  EXPECT_TRUE(policy.peers.at(3).listen);

  const Item& item = policy.items.at(0);
  EXPECT_EQ(item.owner, 1U);
  EXPECT_EQ(item.values, Strings{"58,300"});
  EXPECT_EQ(item.raw_readers, std::vector<unsigned>{1});
  EXPECT_EQ(item.forbidden_channels, EnumSet{Channel::memory});
  EXPECT_EQ(item.forbidden_zones, EnumSet{Zone::external});
  EXPECT_EQ(item.sensitivity, 0.7);
  EXPECT_EQ(policy.servers.at("files").profile.name, "filesystem");
}

TEST(Policy, NormalisesPaths) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"/", "/"},
      {"/../..", "/"},
      {"//a/./b//../c/", "/a/c"},
      {".", "/etc/papc"},
      {"../a", "/etc/a"},
      {"~", "~"},
      {"~/", "~"},
      {"~/a/../b/", "~/b"},
      {"/devel", "/devel"},
      {"./~", "/etc/papc/~"},
      {"/c$/[x]", "/c$/[x]"},
  };
  for (const auto& [written, path] : cases) {
    EXPECT_EQ(parse_policy(with_places(R"({"path":")" + written + "\"}"), sample_file).places.at(0).path, path);
  }
}

TEST(Policy, ReadsAddresses) {
  using enum Peer::Kind;
  struct Address {
    std::string written;
    Peer::Kind kind;
    std::string ip_or_name;
    unsigned prefix;
    uint16_t port;
    Zone zone;
  };
  const std::vector<Address> cases = {
      {"1.2.3.4", network, "::ffff:1.2.3.4", 128, 0, Zone::external},
      {"1.2.3.4:80", network, "::ffff:1.2.3.4", 128, 80, Zone::external},
      {"10.0.0.0/8:443", network, "::ffff:10.0.0.0", 104, 443, Zone::external},
      {"0.0.0.0/0", network, "::ffff:0.0.0.0", 96, 0, Zone::external},
      {"127.0.0.9:*", network, "::ffff:127.0.0.9", 128, 0, Zone::private_},
      {"::1", network, "::1", 128, 0, Zone::private_},
      {"[::1]:65535", network, "::1", 128, 65535, Zone::private_},
      {"FD00::/8", network, "fd00::", 8, 0, Zone::external},
      {"[fd00::/8]:443", network, "fd00::", 8, 443, Zone::external},
      {"Host.Example:5432", host_name, "host.example", 128, 5432, Zone::external},
      {"LOCALHOST", host_name, "localhost", 128, 0, Zone::private_},
      {"/run//A.sock", unix_socket, "/run/A.sock", 128, 0, Zone::private_},
      {"unix:///run/a", unix_socket, "/run/a", 128, 0, Zone::private_},
      {"unix:a", unix_socket, "/etc/papc/a", 128, 0, Zone::private_},
      {"unix:~/a", unix_socket, "~/a", 128, 0, Zone::private_},
  };
  for (const auto& row : cases) {
    SCOPED_TRACE(row.written);
    const Peer peer = parse_policy(with_peers(R"({"address":")" + row.written + "\"}"), sample_file).peers.at(0);
    std::array<char, INET6_ADDRSTRLEN> ip{};
    inet_ntop(AF_INET6, peer.ip.data(), ip.data(), ip.size());
    EXPECT_EQ(peer.address, row.written);
    EXPECT_EQ(peer.kind, row.kind);
    EXPECT_EQ(peer.kind == network ? ip.data() : peer.name, row.ip_or_name);
    EXPECT_EQ(peer.prefix, row.prefix);
    EXPECT_EQ(peer.port, row.port);
    EXPECT_EQ(peer.zone, row.zone);
  }
}

TEST(Policy, ListensOnUnspecifiedAddresses) {
  EXPECT_EQ(faults_of(with_peers(R"({"address":"0.0.0.0:80","listen":true},{"address":"[::]:80","listen":true})")), "");
}

TEST(Policy, WarnsOfWhatTheHostLacks) {
  const Policy policy = parse_policy(R"({"version":1,"owners":{"hr":{}},"principals":{"a":{"users":["root","007",
"papc-absent"],"groups":[
"papc-absent"]}},"places":[{"path":"/papc-unlabelled"},{"path":"~/absent","label":["hr"]},{"path":"/","label":["hr"]},
{"path":"/papc-absent","label":["hr"]}]})",
                                     "p");
  EXPECT_EQ(policy.principals.at(0).users, (Strings{"root", "7", "papc-absent"}));
  EXPECT_EQ(policy.warnings,
            (Strings{R"(p:2:1: this host has no user "papc-absent". Check its spelling, or create it)",
                     R"(p:3:1: this host has no group "papc-absent". Check its spelling, or create it)",
                     R"(p:4:1: the labelled path "/papc-absent" does not exist. Check its spelling, or create it)"}));
}

TEST(Policy, LoadsManyItems) {
  std::string items;
  for (int i = 0; i < 100'000; ++i) {
    items.append(R"({"owner":"hr","values":["v"],"abstraction":"x","id":")").append(std::to_string(i)).append("\"},");
  }
  items.pop_back();
  const Policy policy = parse_policy(with_items(items), sample_file);
  EXPECT_EQ(policy.items.size(), 100'000U);
  EXPECT_EQ(policy.items.back().raw_readers, std::nullopt);
}

}  // namespace
}  // namespace papc
