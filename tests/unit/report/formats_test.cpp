// The JSON formats, read back by a parser that had no part in writing them.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "report/ocsf.h"
#include "report/parse.h"
#include "report/prov.h"
#include "samples.h"

namespace papc::report {
namespace {

using nlohmann::json;

json ocsf(const Entry& entry) { return json::parse(ocsf_event(entry, "box")); }

json prov(const std::vector<Entry>& entries) {
  ProvDocument document("box");
  for (const Entry& entry : entries) document.add(entry);
  return json::parse(document.text());
}

// The two ends of each relation in a section.
std::set<std::pair<std::string, std::string>> ends(const json& section, const char* first, const char* second) {
  std::set<std::pair<std::string, std::string>> pairs;
  for (const json& relation : section) pairs.emplace(relation.at(first), relation.at(second));
  return pairs;
}

TEST(JsonWriter, KeepsAnyTextAndNeverOpensATag) {
  const std::string text = "</script><!-- \"\\\n\x01 é";
  EXPECT_EQ(json::parse(to_json(text)), text);
  EXPECT_EQ(to_json(text).find('<'), std::string::npos);
}

TEST(Ocsf, GivesEachRecordItsTypeAndWhatThatRequires) {
  struct Case {
    Entry entry;
    int type;
    Names required;
  };
  const std::vector<Case> cases{
      {flow(1, "read", "/a/b"), 100102, {"actor", "device", "file", "action_id"}},
      {flow(1, "remove", "/a/b"), 100104, {"actor", "device", "file", "action_id"}},
      {flow(1, "watch", "/a"), 100199, {"activity_name"}},
      {flow(1, "connect", "10.0.0.1:80"), 400101, {"dst_endpoint", "action_id"}},
      {sample(1, "launch", "", ""), 100701, {"actor", "device", "process"}},
      {sample(1, "exit", "status 0", ""), 100702, {"actor", "device", "process"}},
      {call(1, "write_file"), 600399, {"actor", "api", "src_endpoint", "activity_name"}},
      {sample(1, "release", "abstract", ""), 600399, {"actor", "api", "src_endpoint"}},
      {sample(1, "gap", "", ""), 99, {"count"}},
      {sample(1, "recovery", "damage", "labels.db"), 99, {"activity_name"}},
  };
  for (const auto& [entry, type, required] : cases) {
    const json event = ocsf(entry);
    SCOPED_TRACE(event.dump());
    EXPECT_EQ(event.at("type_uid"), type);
    EXPECT_EQ(event.at("class_uid"), type / 100);
    EXPECT_EQ(event.at("activity_id"), type % 100);
    EXPECT_EQ(event.at("category_uid"), type / 100000);
    EXPECT_EQ(event.at("time"), 1772600767089);
    EXPECT_EQ(event.at("metadata").at("version"), "1.3.0");
    EXPECT_EQ(event.at("metadata").at("product").at("vendor_name"), "papc");
    for (const std::string& key : required) EXPECT_TRUE(event.contains(key)) << key;
  }
}

TEST(Ocsf, ShowsARefusalAsDeniedAndTiesItToItsCall) {
  Entry refused = written_down(flow(9, "create", "/srv/shared/leak.txt"));
  refused.calls = {8};
  const json event = ocsf(refused);
  EXPECT_EQ(event.at("action_id"), 2);
  EXPECT_EQ(event.at("status_id"), 2);
  EXPECT_EQ(event.at("status_detail"), "write-down");
  EXPECT_EQ(event.at("file").at("name"), "leak.txt");
  EXPECT_EQ(event.at("metadata").at("correlation_uid"), ocsf(call(8, "write_file")).at("metadata").at("uid"));
  EXPECT_EQ(ocsf_event(parse_entry(event.at("unmapped")), "box"), ocsf_event(refused, "box"));
}

TEST(Ocsf, RanksAnExposureAboveAQuarantineAboveARelease) {
  Entry entry = call(1, "send");
  EXPECT_EQ(ocsf(entry).at("severity_id"), 1);
  entry.action = "safe-view";
  EXPECT_EQ(ocsf(entry).at("severity_id"), 2);
  entry.action = "quarantine";
  EXPECT_EQ(ocsf(entry).at("severity_id"), 3);
  entry.action = "allow";
  entry.exposed = {"budget"};
  EXPECT_EQ(ocsf(entry).at("severity_id"), 4);
}

TEST(Ocsf, PutsOnlyAddressesInIp) {
  const auto endpoint = [](const char* peer) { return ocsf(flow(1, "connect", peer)).at("dst_endpoint"); };
  EXPECT_EQ(endpoint("10.0.0.1:80"), json({{"name", "10.0.0.1:80"}, {"ip", "10.0.0.1"}, {"port", 80}}));
  EXPECT_EQ(endpoint("[fd00::1]:443"), json({{"name", "[fd00::1]:443"}, {"ip", "fd00::1"}, {"port", 443}}));
  EXPECT_EQ(endpoint("/run/a:1"), json({{"name", "/run/a:1"}}));
  EXPECT_EQ(endpoint("(withheld)"), json({{"name", "(withheld)"}}));
}

TEST(Prov, LinksAReadToTheVersionThatWasLastWritten) {
  using testing::ElementsAre;
  using testing::Pair;
  const json document = prov({flow(1, "read", "/a", {"hr"}), flow(2, "write", "/a", {"hr"}),
                              flow(3, "write", "/a", {"hr"}), flow(4, "read", "/a", {"hr"})});
  EXPECT_THAT(ends(document.at("used"), "prov:activity", "prov:entity"),
              ElementsAre(Pair("audit:record/1", "audit:file//a"), Pair("audit:record/4", "audit:version/3")));
  EXPECT_THAT(ends(document.at("wasGeneratedBy"), "prov:entity", "prov:activity"),
              ElementsAre(Pair("audit:version/2", "audit:record/2"), Pair("audit:version/3", "audit:record/3")));
  EXPECT_THAT(ends(document.at("wasAttributedTo"), "prov:entity", "prov:agent"),
              ElementsAre(Pair("audit:file//a", "audit:owner/hr")));
  EXPECT_THAT(ends(document.at("actedOnBehalfOf"), "prov:delegate", "prov:responsible"),
              ElementsAre(Pair("audit:user/1000/analyst", "audit:user/1000"),
                          Pair("audit:user/1000/analyst/files", "audit:user/1000/analyst")));
}

TEST(Prov, RecordsARefusalButNothingMadeByIt) {
  Entry refused = written_down(flow(2, "write", "/leak"));
  refused.calls = refused.parents = {1};
  const json document = prov({call(1, "write_file"), refused});
  EXPECT_EQ(document.at("activity").at("audit:record/2").at("papc:reason"), "write-down");
  EXPECT_EQ(document.at("wasInformedBy").size(), 1);
  EXPECT_FALSE(document.contains("entity"));
  EXPECT_FALSE(document.contains("wasGeneratedBy"));
}

TEST(Prov, MakesAQualifiedNameOfAnyPath) {
  const json entities = prov({flow(1, "read", "/a b/\"é%:.")}).at("entity");
  EXPECT_EQ(entities.at("audit:file//a%20b/%22%C3%A9%25%3A%2E").at("prov:label"), "/a b/\"é%:.");
}

}  // namespace
}  // namespace papc::report
