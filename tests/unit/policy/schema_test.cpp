// Holds the schema to the parser, which names what it knows when given a word that is like nothing else.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "base/fd.h"
#include "policy/document.h"
#include "samples.h"

namespace papc {
namespace {

using policy::Member;
using policy::Node;
using Words = std::set<std::string>;

// The keys of the schema's object, or the strings of its list, at `path`. None if it has nothing there.
Words schema_words(const std::vector<std::string>& path) {
  const std::string text = read_file(PAPC_SOURCE_DIR "/policies/policy.schema.json");
  policy::Faults faults(text, "schema");
  const Node root = policy::parse_document(text, faults);
  const Node* node = &root;
  for (const auto& key : path) {
    const auto& object = std::get<Node::Object>(node->content);
    const auto found = std::ranges::find(object, key, &Member::key);
    if (found == object.end()) return {};
    node = &found->value;
  }
  Words words;
  if (const auto* object = std::get_if<Node::Object>(&node->content)) {
    for (const auto& member : *object) words.insert(member.key);
  } else {
    for (const auto& entry : std::get<Node::List>(node->content)) words.insert(std::get<std::string>(entry.content));
  }
  return words;
}

// The quoted words that follow `lead` on each line of the policy's faults.
Words parser_words(const std::string& text, const std::string& lead) {
  Words words;
  std::istringstream faults(faults_of(text));
  for (std::string line; std::getline(faults, line);) {
    if (!line.contains(lead)) continue;
    std::istringstream rest(line.substr(line.find(lead)));
    for (std::string word; std::getline(rest, word, '"') && std::getline(rest, word, '"');) words.insert(word);
  }
  return words;
}

TEST(Schema, HasTheParsersKeys) {
  const std::string probe = R"({"zzzzzzzz":1})";
  const std::vector<std::pair<std::vector<std::string>, std::string>> objects = {
      {{}, probe},
      {{"$defs", "owner"}, with_owners(R"("a":)" + probe)},
      {{"$defs", "principal"}, with_principals(R"("a":)" + probe)},
      {{"$defs", "place"}, with_places(probe)},
      {{"$defs", "peer"}, with_peers(probe)},
      {{"$defs", "item"}, with_items(probe)},
      {{"$defs", "server"}, with_server(probe)},
      {{"$defs", "profile"}, with_server(R"({"profile":)" + probe + "}")},
      {{"$defs", "tool"}, with_tool(probe)},
      {{"$defs", "risk"}, with_section("risk", probe)},
      {{"$defs", "risk", "properties", "weights"}, with_section("risk", R"({"weights":)" + probe + "}")},
      {{"$defs", "risk", "properties", "thresholds"}, with_section("risk", R"({"thresholds":)" + probe + "}")},
      {{"$defs", "risk", "properties", "patterns"}, with_section("risk", R"({"patterns":)" + probe + "}")},
      {{"$defs", "lease"}, with_section("lease", probe)},
      {{"$defs", "quarantine"}, with_section("quarantine", probe)},
  };
  for (auto [path, text] : objects) {
    path.emplace_back("properties");
    EXPECT_FALSE(schema_words(path).empty()) << text;
    EXPECT_EQ(schema_words(path), parser_words(text, ". Use ")) << text;
    path.back() = "required";
    EXPECT_EQ(schema_words(path), parser_words(text, " has no ")) << text;
  }
}

TEST(Schema, HasTheParsersWords) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> choices = {
      {{"$defs", "zone", "enum"}, with_places(R"({"zone":"zzzzzzzz"})")},
      {{"$defs", "place", "properties", "names", "enum"}, with_places(R"({"names":"zzzzzzzz"})")},
      {{"$defs", "owner", "properties", "release", "enum"}, with_owners(R"("a":{"release":"zzzzzzzz"})")},
      {{"$defs", "item", "properties", "forbidden_channels", "items", "enum"},
       with_items(R"({"forbidden_channels":["zzzzzzzz"]})")},
      {{"$defs", "principal", "properties", "view", "enum"}, with_principals(R"("a":{"view":"zzzzzzzz"})")},
      {{"$defs", "built_in_profile", "enum"}, with_server(R"({"profile":"zzzzzzzz"})")},
      {{"$defs", "tool", "properties", "channel", "enum"}, with_tool(R"({"channel":"zzzzzzzz"})")},
      {{"$defs", "tool", "properties", "effect", "enum"}, with_tool(R"({"effect":"zzzzzzzz"})")},
      {{"$defs", "risk", "properties", "mode", "enum"}, with_section("risk", R"({"mode":"zzzzzzzz"})")},
      {{"$defs", "lease", "properties", "remove", "items", "enum"},
       with_section("lease", R"({"remove":["zzzzzzzz"]})")},
  };
  for (const auto& [path, text] : choices) EXPECT_EQ(schema_words(path), parser_words(text, ". Use ")) << text;
}

}  // namespace
}  // namespace papc
