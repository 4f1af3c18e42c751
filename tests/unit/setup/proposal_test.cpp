#include "setup/proposal.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "setup/clients.h"

namespace papc::setup {
namespace {

namespace fs = std::filesystem;

class Home : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(home_.data()), nullptr);
    home_ = fs::canonical(home_);
    user_ = {{.account = {1234, 1234}, .name = "ana", .home = home_}, home_};
    write("shop/README");
  }
  void TearDown() override { fs::remove_all(home_); }

  void write(const std::string& name, const std::string& text = "x") const {
    fs::create_directories(fs::path(path(name)).parent_path());
    write_file(path(name), text);
  }
  std::string path(const std::string& name) const { return home_ + "/" + name; }
  Policy propose() const { return propose_policy(user_, {path("shop")}, {}).policy; }

  // The owner of the innermost place, "writable", or "" for a file that can only be read.
  static std::string rule_for(const Policy& policy, const std::string& name) {
    const Place* inner = nullptr;
    for (const Place& place : policy.places) {
      if (is_within("~/" + name, place.path) && (inner == nullptr || place.path.size() > inner->path.size()))
        inner = &place;
    }
    return inner == nullptr ? "" : policy.join(inner->label, ",") + (inner->writable ? "writable" : "");
  }

  std::string home_ = testing::TempDir() + "papc-XXXXXX";
  User user_;
};

TEST_F(Home, ProposalLabelsSecretsAndLeavesWhatWorkNeeds) {
  const std::array<const char*, 3> files[] = {
      {"shop/api/.env.production", "A=1", "secrets"},
      {"shop/api/Prod \"eu\".ENV", "A=1", "secrets"},
      {"shop/.env.example", "A=", "writable"},
      {"shop/.env.d.ts", "", "writable"},
      {"shop/tools/.env/pyvenv.cfg", "", "writable"},
      {"shop/tls/server.pem", "-----BEGIN EC PRIVATE KEY-----", "secrets"},
      {"shop/tls/ca.pem", "-----BEGIN CERTIFICATE-----", "writable"},
      {"shop/node_modules/a/test.key", "", "writable"},
      {"shop/secrets/db.txt", "", "secrets"},
      {"shop/secrets/.gitignore", "*", ""},
      {"shop/src/secrets/vault.py", "", "writable"},
      {"shop/src/secrets/vault.key", "", "secrets"},
      {"shop/.npmrc", "# _authToken=old\n//r/:_authToken=${NPM_TOKEN}\n", "writable"},
      {"shop/.envrc", "export API_TOKEN=\"abc\"\r\n", "secrets"},
      {"shop/.mcp.json", "{}", ""},
      {"shop/.git/hooks/pre-commit", "", ""},
      {"shop/.git/config", "", "writable"},
      {".npmrc", "//r/:_authToken = abc\n", "credentials"},
      {".claude.json", "{}", "credentials"},
      {".gitconfig", "", ""},
  };
  for (const auto& [name, text, rule] : files) write(name, text);
  const Policy policy = propose();
  for (const auto& [name, text, rule] : files) EXPECT_EQ(rule_for(policy, name), rule) << name;
  EXPECT_EQ(rule_for(policy, "shop/.env"), "secrets");
  EXPECT_EQ(rule_for(policy, ".ssh/id_ed25519"), "credentials");
  EXPECT_TRUE(policy.principals.at(0).clearance.empty());
  for (const Owner& owner : policy.owners) EXPECT_THAT(owner.approver_users, testing::ElementsAre("ana"));
}

TEST_F(Home, ProposalRefusesWhatItCouldNotProtect) {
  const auto fails_with = [](const char* text) { return testing::ThrowsMessage<Error>(testing::HasSubstr(text)); };
  EXPECT_THAT([&] { propose_policy(user_, {home_}, {}); }, fails_with("holds the home directory"));
  write("shop/$id/.env");
  EXPECT_THAT([&] { propose(); }, fails_with("$id/.env"));
}

TEST_F(Home, ProposalOpensAWorktreesRepositoryOnlyIfThatNamesIt) {
  write("shop/.git", "gitdir: " + path("main/.git/worktrees/shop") + "\n");
  write("main/.git/worktrees/shop/gitdir", path("other/.git") + "\n");
  EXPECT_EQ(rule_for(propose(), "main/.git/objects"), "");
  write("main/.git/worktrees/shop/gitdir", path("shop/.git") + "\n");
  EXPECT_EQ(rule_for(propose(), "main/.git/objects"), "writable");
}

TEST_F(Home, EveryDirectoryOfAProjectHasItsConversation) {
  for (const char* name : {".git/HEAD", "shop/.git/HEAD", "shop/web/.git", "work/shop/.mcp.json"}) write(name, "{}");
  const std::string shop = conversation_of(path("shop"), home_);
  EXPECT_THAT(shop, testing::MatchesRegex("shop-[0-9a-f]{6}"));
  EXPECT_EQ(conversation_of(path("shop/web/"), home_), shop);
  EXPECT_EQ(conversation_for(path("shop/.vscode/mcp.json"), "", home_), shop);
  EXPECT_NE(conversation_of(path("work/shop"), home_), shop);
  EXPECT_EQ(conversation_of(home_, home_), "default");

  // As in a clone, whose committed configuration was wrapped elsewhere.
  write("shop/.cursor/mcp.json",
        R"({"mcpServers": {"a": {"command": "papc", "args": ["run", "--conversation", "team", "--", "x"]}}})");
  EXPECT_EQ(conversation_of(path("shop/web"), home_), "team");
  write(".cursor/mcp.json");
  EXPECT_EQ(conversation_for(path(".cursor/mcp.json"), "", home_), "${workspaceFolder}");
}

}  // namespace
}  // namespace papc::setup
