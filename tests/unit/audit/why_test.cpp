#include "audit/why.h"

#include "audited.h"
#include "base/error.h"

namespace papc {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using Ids = std::vector<int64_t>;

Ids operator+(Ids first, const Ids& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Ids ids_of(const std::vector<Cause>& chain) {
  Ids ids;
  for (const Cause& cause : chain) ids.push_back(cause.entry.record.id);
  return ids;
}

// Makes records as the daemon does. Each action returns the ids that a chain through it holds.
class WhyTest : public Audited {
 protected:
  Record launch(const char* conversation, const char* label = "", uint32_t uid = 5) {
    Record server{.kind = RecordKind::launch,
                  .uid = uid,
                  .compartment = ++compartments_,
                  .conversation = conversation,
                  .label = label};
    server.id = add(server);
    for (int noise = 0; noise < 300; ++noise)
      add({.uid = uid, .conversation = conversation, .operation = "read", .object = "/noise"});
    return server;
  }
  int64_t act(Record server, RecordKind kind, const char* operation, const char* object, const char* object_label) {
    server.kind = kind;
    server.operation = operation;
    server.object = object;
    server.object_label = object_label;
    return add(server);
  }
  Ids raise(Record& server, const char* owner, const char* object = "") {
    server.label += (server.label.empty() ? "" : ",") + std::string(owner);
    return {act(server, RecordKind::raise, "server", object, owner)};
  }
  Ids read(Record& server, const char* owner, const char* file) {
    const Ids flow{act(server, RecordKind::flow, "read", file, owner)};
    return flow + raise(server, owner, file);
  }
  Ids write(const Record& server, const char* owner, const char* file) {
    return {act(server, RecordKind::flow, "write", file, owner)};
  }
  Ids show(const Record& server, const char* owner) {
    return {act(server, RecordKind::raise, "conversation", "", owner)};
  }
  Ids write_down(Record server, const char* place_label = "") {
    server.refused = true;
    server.reason = "write-down";
    return write(server, place_label, "/leak");
  }

  std::vector<Cause> why(const Viewer& viewer = {}, const AuditFilter& filter = {.refused = true}) {
    return ask([&](AuditReader& reader) { return why_latest(reader, viewer, filter); });
  }
  Ids why_label_of(const char* conversation) {
    return ids_of(ask([&](AuditReader& reader) { return why_label(reader, {}, {.conversation = conversation}); }));
  }

  uint64_t compartments_ = 0;
};

TEST_F(WhyTest, GoesThroughAgentsFilesAndRestarts) {
  Record reader = launch("one");
  Record copier = launch("one");
  Ids chain = read(reader, "finance", "/budget");
  chain = chain + show(reader, "finance");
  chain = chain + raise(copier, "finance");
  chain = chain + write(copier, "finance", "/copy");
  const Ids to_the_copy = chain;
  restart();
  Record second = launch("two");
  chain = chain + read(second, "finance", "/copy");
  chain = chain + show(second, "finance");
  const Ids to_the_label = chain;
  const Record publisher = launch("two", "finance");
  chain = chain + Ids{publisher.id} + write_down(publisher);

  const auto found = why();
  ASSERT_EQ(ids_of(found), chain);
  for (size_t i = 1; i < chain.size(); ++i) EXPECT_THAT(found[i].causes, ElementsAre(chain[i - 1]));
  EXPECT_EQ(found.front().stops, "");
  EXPECT_EQ(ids_of(why({}, {.path = "/copy"})), to_the_copy);
  EXPECT_EQ(why_label_of("two"), to_the_label);
}

TEST_F(WhyTest, FollowsEachOwnerThatTheDestinationLacks) {
  Record server = launch("chat");
  const Ids finance = read(server, "finance", "/budget");
  const Ids hr = read(server, "hr", "/pay");
  Ids refusal = write_down(server);
  EXPECT_EQ(ids_of(why()), finance + hr + refusal);
  refusal = write_down(server, "finance");
  EXPECT_EQ(ids_of(why()), hr + refusal);
}

TEST_F(WhyTest, ALabelStartsAtTheConversationsLastEnd) {
  Record server = launch("chat");
  read(server, "finance", "/budget");
  show(server, "finance");
  add({.kind = RecordKind::end, .uid = 5, .conversation = "chat"});
  EXPECT_THAT(why_label_of("chat"), IsEmpty());
  server = launch("chat");
  Ids chain = read(server, "hr", "/pay");
  chain = chain + show(server, "hr");
  chain.push_back(add({.kind = RecordKind::launch, .refused = true, .uid = 5, .conversation = "chat"}));
  EXPECT_EQ(ids_of(why()), chain);
}

TEST_F(WhyTest, ANestedServerHasItsLabelFromTheOneThatStartedIt) {
  Record outer = launch("chat");
  Ids chain = read(outer, "finance", "/budget");
  const Record inner = launch("chat", "finance");
  chain = chain + Ids{inner.id} + write_down(inner);
  EXPECT_EQ(ids_of(why()), chain);
}

TEST_F(WhyTest, GoesThroughAMailboxMessage) {
  Record reader = launch("sender");
  Ids chain = read(reader, "finance", "/budget");
  chain = chain + show(reader, "finance");
  const int64_t sent =
      add({.kind = RecordKind::call, .uid = 5, .conversation = "sender", .label = "finance", .recipient = "auditor"});
  const Record mailbox{.uid = 5, .conversation = "receiver", .label = "finance", .parents = {sent}};
  chain = chain + Ids{sent} + show(mailbox, "finance");
  EXPECT_EQ(why_label_of("receiver"), chain);
}

TEST_F(WhyTest, StopsAtWhatTheViewerMayNotSee) {
  Record other = launch("chat", "", 6);
  Ids theirs = read(other, "finance", "/budget");
  theirs = theirs + write(other, "finance", "/copy");
  Record server = launch("chat");
  Ids own = read(server, "finance", "/copy");
  own = own + write_down(server);

  EXPECT_EQ(ids_of(why()), theirs + own);
  const Viewer cleared{5, {"finance"}};
  EXPECT_EQ(ids_of(why(cleared)), own);
  EXPECT_EQ(why(cleared).front().stops, "other-user");
  EXPECT_EQ(why(cleared, {.path = "/copy"}).back().entry.record.id, own.at(1));
  const Viewer uncleared{5};
  EXPECT_EQ(why(uncleared).front().stops, "withheld");
  EXPECT_EQ(why(uncleared).front().entry.record.object, "(withheld)");
  EXPECT_THROW(why(uncleared, {.path = "/leak"}), Error);
  EXPECT_THROW(ask([&](AuditReader& reader) { return why_record(reader, cleared, theirs.front()); }), Error);
}

TEST_F(WhyTest, SaysWhereRetentionHasCutTheChain) {
  Record server = launch("chat");
  read(server, "finance", "/budget");
  store_->retain({.age = 0s});
  ASSERT_THAT(ids(), IsEmpty());
  store_->retain({});
  const Ids refusal = write_down(server);
  EXPECT_EQ(ids_of(why()), refusal);
  EXPECT_EQ(why().front().stops, "retired");
}

}  // namespace
}  // namespace papc
