#include "report/graph.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "report/folders.h"
#include "samples.h"

namespace papc::report {
namespace {

using testing::ElementsAre;
using testing::Pair;
using testing::UnorderedElementsAre;

Names edges_of(const std::vector<Entry>& entries) {
  GraphBuilder builder;
  for (const Entry& entry : entries) builder.add(entry);
  const Graph graph = builder.finish();
  Names edges;
  for (const auto& [link, count, examples] : graph.edges) {
    edges.push_back(fmt::format("{} > {}: {} {} [{}]", graph.nodes[link.from].name, graph.nodes[link.to].name, count,
                                name_of(link.outcome), fmt::join(link.owners, ",")));
  }
  return edges;
}

Entry raise(const std::string& what, const std::string& server, const std::string& cause = "") {
  Entry entry = sample(0, "raise", what, cause);
  entry.server = server;
  entry.object_label = {"finance"};
  return entry;
}

TEST(Graph, FollowsALabelThroughTheConversationToItsRefusal) {
  Entry leak = written_down(flow(0, "create", "/srv/shared/leak.txt"));
  leak.server = "publisher";
  EXPECT_THAT(edges_of({flow(0, "read", "/srv/finance/a", {"finance"}), flow(0, "list", "/srv/finance", {"finance"}),
                        raise("server", "files", "/srv/finance/a"), raise("conversation", "files"),
                        raise("server", "publisher"), call(0, "write_file"), leak}),
              ElementsAre("finance > /srv/finance: 2 allowed [finance]", "/srv/finance > files: 2 allowed [finance]",
                          "files > chat: 1 allowed [finance]", "chat > publisher: 1 allowed [finance]",
                          "publisher > /srv/shared: 1 refused [finance]"));
}

TEST(Graph, ShowsTheLabelThatAServerStartsWith) {
  Entry labelled = sample(0, "launch", "", "");
  labelled.label = {"finance"};
  EXPECT_THAT(edges_of({sample(0, "launch", "", ""), labelled}), ElementsAre("chat > files: 1 allowed [finance]"));
}

TEST(Graph, GivesAnOwnersEdgeTheOutcomeOfTheRead) {
  Entry refused = flow(0, "read", "/hr/a", {"hr"});
  refused.verdict = "refused";
  EXPECT_THAT(edges_of({refused}), ElementsAre("hr > /hr: 1 refused [hr]", "/hr > files: 1 refused [hr]"));
}

TEST(Graph, DrawsALabelledPeerInBothDirections) {
  EXPECT_THAT(edges_of({flow(0, "connect", "10.0.0.1:80"), flow(0, "connect", "10.0.0.2:80", {"hr"})}),
              UnorderedElementsAre("files > 10.0.0.1:80: 1 allowed []", "hr > 10.0.0.2:80: 1 allowed [hr]",
                                   "10.0.0.2:80 > files: 1 allowed [hr]", "files > 10.0.0.2:80: 1 allowed []"));
}

TEST(Graph, ShowsWhereAMediatedCallWasBound) {
  Entry held = call(0, "fetch");
  held.action = "quarantine";
  held.label = {"finance", "hr"};
  held.target = "https://vendor.example/upload?q=1";
  Entry release = sample(0, "release", "approved", "");
  release.label = held.label;
  release.object_label = {"hr"};
  release.recipient = "writer";
  EXPECT_THAT(edges_of({held, release}),
              ElementsAre("chat > files: 1 quarantined [finance,hr]",
                          "files > https://vendor.example: 1 quarantined [finance,hr]", "chat > files: 1 released [hr]",
                          "files > writer: 1 released [hr]"));
}

TEST(Graph, DrawsAReleaseOnceAndInItsMessagesDirection) {
  const auto with_release = [](Entry message, const char* action) {
    message.action = action;
    Entry release = message;
    ++release.id;
    release.kind = "release";
    return edges_of({message, release});
  };
  EXPECT_THAT(with_release(call(1, "note"), "safe-view"), ElementsAre("chat > files: 1 released []"));
  EXPECT_THAT(with_release(sample(1, "result", "ok", ""), "quarantine"),
              ElementsAre("files > chat: 1 quarantined []", "files > chat: 1 released []"));
}

TEST(Graph, FoldsAWideTreeButNeverMixesLabels) {
  std::vector<Entry> entries{flow(0, "write", "/srv/tree/0/secret", {"hr"})};
  for (int i = 0; i < 500; ++i) entries.push_back(flow(0, "write", fmt::format("/srv/tree/{}/file", i)));
  EXPECT_THAT(edges_of(entries), ElementsAre("files > /srv/tree/0: 1 allowed []", "files > /srv/tree: 500 allowed []"));
}

TEST(Folders, KeepApartWhatThereIsRoomFor) {
  const Names folders{"/", "/a/x", "/a/y", "/a/z", "/a-b/deep/down"};
  EXPECT_THAT(group_folders(folders, 4), ElementsAre(Pair("/", "/"), Pair("/a-b/deep/down", "/a-b/deep/down"),
                                                     Pair("/a/x", "/a"), Pair("/a/y", "/a"), Pair("/a/z", "/a")));
  EXPECT_EQ(group_folders(folders, 5).at("/a/x"), "/a/x");
  EXPECT_EQ(group_folders(folders, 1).at("/a/x"), "/");
}

}  // namespace
}  // namespace papc::report
