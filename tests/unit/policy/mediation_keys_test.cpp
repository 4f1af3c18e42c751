#include <gtest/gtest.h>

#include "samples.h"

namespace papc {
namespace {

using namespace std::chrono_literals;
using Strings = std::vector<std::string>;

Policy load(const std::string& keys) { return parse_policy(with_keys(R"("places":[],)" + keys), sample_file); }
Server server(const std::string& keys) { return load(R"("servers":{"a":{)" + keys + "}}").servers.at("a"); }

TEST(MediationKeys, HaveDefaults) {
  const Policy policy = load(R"("items":[])");
  EXPECT_FALSE(policy.owners.at(0).abstraction.empty());
  EXPECT_EQ(policy.principals.at(0).view, Principal::View::raw);
  EXPECT_EQ(policy.risk.mode, Risk::Mode::default_);
  EXPECT_FALSE(policy.risk.patterns.poison.empty());
  EXPECT_EQ(policy.lease.ttl, std::nullopt);
  EXPECT_EQ(policy.lease.privileged, 3);
  EXPECT_EQ(policy.quarantine.ttl, 7 * 24h);
  EXPECT_TRUE(policy.permits_edge(0, "anyone"));
}

TEST(MediationKeys, OwnersPrincipalsAndSources) {
  const Policy policy =
      parse_policy(R"({"version":1,"owners":{"hr":{"sentences":["Soon."],"approvers":["hub","root",7]}},
      "principals":{"a":{"users":[0]},"hub":{"users":[0],"view":"abstract"}},
      "places":[{"path":"/a","screen":true}],"peers":[{"address":"a.example","screen":true}],
      "topology":{"a":["hub","vendor","hbu"],"hub":["external"]}})",
                   sample_file);
  EXPECT_EQ(policy.owners.at(0).sentences, Strings{"Soon."});
  EXPECT_EQ(policy.owners.at(0).approver_principals, std::vector<unsigned>{1});
  EXPECT_EQ(policy.owners.at(0).approver_users, (Strings{"root", "7"}));
  EXPECT_EQ(policy.principals.at(1).view, Principal::View::abstract);
  EXPECT_TRUE(policy.places.at(0).screen && policy.peers.at(0).screen);
  EXPECT_TRUE(policy.permits_edge(0, "hub") && policy.permits_edge(0, "vendor") && policy.permits_edge(1, "other"));
  EXPECT_FALSE(policy.permits_edge(0, "other") || policy.permits_edge(1, "a"));
  EXPECT_EQ(policy.warnings.size(), 1U);
}

TEST(MediationKeys, RiskLeaseAndQuarantine) {
  const Policy policy = load(R"("risk":{"mode":"paper","weights":{"raw_secret":1},"thresholds":{"narrow":0.1},
      "patterns":{"poison":[],"sensitive":["a+b"]}},"quarantine":{"ttl":90},
      "lease":{"ttl":"30m","privileged":5,"remove":["raises","shared"],"tools":["git_commit"]})");
  EXPECT_EQ(policy.risk.mode, Risk::Mode::paper);
  EXPECT_EQ(policy.risk.weights.raw_secret, 1);
  EXPECT_EQ(policy.risk.weights.forbidden_channel, 0.5);
  EXPECT_EQ(policy.risk.thresholds.narrow, 0.1);
  EXPECT_TRUE(policy.risk.patterns.poison.empty());
  EXPECT_EQ(policy.risk.patterns.instruction, Risk::default_patterns().instruction);
  EXPECT_EQ(policy.risk.patterns.sensitive, Strings{"a+b"});
  EXPECT_EQ(policy.quarantine.ttl, 90s);
  EXPECT_EQ(policy.lease.ttl, 30min);
  EXPECT_EQ(policy.lease.privileged, 5);
  EXPECT_EQ(policy.lease.remove, (EnumSet{Right::raises, Right::shared}));
  EXPECT_EQ(policy.lease.tools, Strings{"git_commit"});
}

TEST(MediationKeys, Servers) {
  for (const std::string name : {"filesystem", "memory", "git", "fetch", "mailbox"}) {
    EXPECT_TRUE(server(R"("profile":")" + name + "\"").profile.restartable) << name;
  }
  EXPECT_FALSE(server(R"("restartable":false,"profile":"git")").profile.restartable);
  EXPECT_EQ(server(R"("profile":"mailbox")").profile.tools.at("send").recipient, "/to");

  const Tool tool = server(R"("profile":{"tools":{"a/b":{"channel":"final","effect":"append","payload":["/x/*"],
      "target":["/p"],"zone":"shared"}}})")
                        .profile.tools.at("a/b");
  EXPECT_EQ(tool.channel, Channel::final);
  EXPECT_EQ(tool.effect, Effect::append);
  EXPECT_EQ(tool.payload, Strings{"/x/*"});
  EXPECT_EQ(tool.target, Strings{"/p"});
  EXPECT_EQ(tool.zone, Zone::shared);

  EXPECT_EQ(server(R"("release_values":["\u0061\n",1.0,0.5,true,null])").release_values,
            (Strings{R"("a\n")", "1", "0.5", "true", "null"}));
  EXPECT_EQ(server(R"("target":"memory.json")").target_path, "/etc/papc/memory.json");
  EXPECT_EQ(server(R"("target":"a.example:25")").target_peer.value().port, 25);
  EXPECT_TRUE(
      load(R"("peers":[{"address":"a.example"}],"servers":{"a":{"target":"a.example"}})").servers["a"].target_peer);
}

}  // namespace
}  // namespace papc
