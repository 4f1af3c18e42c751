#include "setup/editor.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace papc::setup {
namespace {

using State = ConfiguredServer::State;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string wrapped(const std::string& text, const std::string& file = "a.json") { return wrap(text, file, {}); }

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

std::string config_of(const nlohmann::json& entry, const std::string& name = "a") {
  return nlohmann::json{{"mcpServers", {{name, entry}}}}.dump();
}

ConfiguredServer after_wrapping(const std::vector<std::string>& command, const std::string& name = "a",
                                const Policy* policy = nullptr) {
  const nlohmann::json entry{{"command", command.front()}, {"args", std::vector(command.begin() + 1, command.end())}};
  return list_servers(wrap(config_of(entry, name), "a.json", {.policy = policy}), "a.json").at(0);
}

// In `after`, @ stands for the words from the server's name to the dashes.
struct Layout {
  const char* file;
  const char* before;
  const char* after;
};

const Layout layouts[] = {
    {"a.json", R"({"mcpServers":{"a":{"command":"npx","args":["-y",3]}}})",
     R"({"mcpServers":{"a":{"command":"papc","args":["run", "--server", "a", @, "npx", "-y",3]}}})"},
    {"a.json", R"({"servers":{"a":{"args":[ /* none */ ],"command":"\u006epx"}}})",
     R"({"servers":{"a":{"args":["run", "--server", "a", @, "\u006epx" /* none */ ],"command":"papc"}}})"},
    {"a.json", "{\"mcpServers\": {\"a\": {\n\t\"command\": \"x\",\n\t\"env\": {}\n}}}\n",
     "{\"mcpServers\": {\"a\": {\n\t\"command\": \"papc\",\n\t\"args\": [\"run\", \"--server=a\", @, "
     "\"x\"],\n\t\"env\": {}\n}}}\n"},
    {"a.json",
     "// Mine\n{\"mcp\": {\"servers\": {\"a\": {\"command\": \"${env:X}\", \"args\": [ // why\n  "
     "\"${input:k}\",\n],},}}}",
     "// Mine\n{\"mcp\": {\"servers\": {\"a\": {\"command\": \"papc\", \"args\": [ // why\n  \"run\", \"--server\", "
     "\"a\", "
     "@, \"${env:X}\",\n  \"${input:k}\",\n],},}}}"},
    {"a.json", R"({"cut": "\ud83d", "servers": {"a": {"command": "old", "args": 1, "command": "x", "args": []}}})",
     R"({"cut": "\ud83d", "servers": {"a": {"command": "old", "args": 1, "command": "papc", "args": ["run", "--server", "a", @, "x"]}}})"},
    {"a.toml", "é = 'ü'\n[mcp_servers.a]\ncommand = 'né' # why\nargs = [\n  # first\n  \"b\",\n]\n",
     "é = 'ü'\n[mcp_servers.a]\ncommand = \"papc\" # why\nargs = [\n  # first\n  \"run\", \"--server\", \"a\", @, "
     "'né',\n  \"b\",\n]\n"},
    {"a.toml", "[mcp_servers.a]\n  command = \"\"\"\nx\"\"\" # why\n[mcp_servers.a.env]\n",
     "[mcp_servers.a]\n  command = \"papc\" # why\n  args = [\"run\", \"--server=a\", @, "
     "\"\"\"\nx\"\"\"]\n[mcp_servers.a.env]\n"},
    {"a.toml", "[mcp_servers]\n'a' . \"command\"='x'",
     "[mcp_servers]\n'a' . \"command\"=\"papc\"\n'a' . args = [\"run\", \"--server=a\", @, 'x']"},
    {"a.toml", "mcp_servers.a = { command = \"Зоя-é\", args = [\"ー\"] }",
     R"(mcp_servers.a = { command = "papc", args = ["run", "--server", "a", @, "Зоя-é", "ー"] })"},
    {"a.toml", "mcp_servers.a.command = 'x'\n",
     "mcp_servers.a.command = \"papc\"\nmcp_servers.a.args = [\"run\", \"--server=a\", @, 'x']\n"},
    {"a.toml", "mcp_servers.a = {\n  command = 'x',\n}",
     "mcp_servers.a = {\n  command = \"papc\", args = [\"run\", \"--server=a\", @, 'x'],\n}"},
    {"a.toml", "mcp_servers = { a.command = 'x' }",
     R"(mcp_servers = { a.command = "papc", "a".args = ["run", "--server=a", @, 'x'] })"},
};

TEST(Editor, WrapsEachLayoutOnceAndUndoesItToTheByte) {
  for (const Layout& layout : layouts) {
    for (const auto& [mark, line_end] : {std::pair{"", "\n"}, {"\ufeff", "\r\n"}}) {
      const std::string before = mark + replaced(layout.before, "\n", line_end);
      const std::string after =
          mark + replaced(replaced(layout.after, "\n", line_end), "@", R"("--conversation", "default", "--")");
      EXPECT_EQ(wrapped(before, layout.file), after);
      EXPECT_EQ(wrapped(after, layout.file), after);
      EXPECT_EQ(list_servers(after, layout.file).at(0).state, State::wrapped) << after;
      EXPECT_EQ(unwrap(after, layout.file), before);
      EXPECT_EQ(unwrap(before, layout.file), before);
    }
  }
}

TEST(Editor, KeepsWhatWasEditedBetweenWrapAndUnwrap) {
  const std::string before = R"({"mcpServers": {"a": {"command": "x"}, "b": {"command": "y", "args": ["1"]}}})";
  std::string text = replaced(wrapped(before), R"("x"])", R"("z", "new"])");
  text = replaced(text, R"("y", "1")", R"("y", /* mine */ "2")");
  EXPECT_EQ(
      unwrap("// Added\n" + text, "a.json"),
      "// Added\n"
      R"({"mcpServers": {"a": {"command": "z", "args": ["new"]}, "b": {"command": "y", "args": [ /* mine */ "2"]}}})");
}

TEST(Editor, UndoesAFileThatItsClientHasReformatted) {
  const auto formatted = [](const std::string& text) { return nlohmann::ordered_json::parse(text).dump(2); };
  const std::string before = R"({"mcpServers": {"a": {"command": "x"}, "b": {"command": "y", "args": ["1"]}}})";
  EXPECT_EQ(unwrap(formatted(wrapped(before)), "a.json"), formatted(before));
}

TEST(Editor, UnwrapsWhatWasWrappedByHand) {
  EXPECT_EQ(unwrap("[mcp_servers.a]\ncommand = 'papc'\nargs = ['run', '--server', 'a', '--', 'x' # c\n,]", "a.toml"),
            "[mcp_servers.a]\ncommand = 'x'\nargs = [ # c\n]");
}

TEST(Editor, GivesEachProjectItsConversation) {
  const std::string text = R"({"mcpServers": {"a": {"command": "x"}}, "projects": {
    "/p": {"mcpServers": {"a": {"command": "x"}, "b": {"command": "x"}}}, "/q": {"mcpServers": {"a": {"command": "x"}}}}})";
  std::vector<std::string> conversations;
  const WrapOptions options{.conversation_for = [](const std::string& project) { return "of" + project; }};
  for (const auto& server : list_servers(wrap(text, "a.json", options), "a.json"))
    conversations.push_back(server.run.conversation);
  EXPECT_THAT(conversations, testing::ElementsAre("of", "of/p", "of/p", "of/q"));
}

TEST(Editor, JoinsNewServersToWrappedOnesAndChangesThoseOnlyAsAsked) {
  const std::string text = R"({"mcpServers": {"new": {"command": "x"},
    "old": {"command": "papc", "args": ["run", "--server", "mine", "--as=ana", "--", "y"]}}})";
  const WrapOptions defaults{.conversation_for = [](const std::string&) { return "other"; }};
  const std::string joined = wrap(text, "a.json", defaults);
  EXPECT_THAT(joined, HasSubstr(R"("--server=new", "--as", "ana", "--conversation", "default", "--", "x"])"));
  EXPECT_THAT(joined, HasSubstr(R"(["run", "--server", "mine", "--as=ana", "--", "y"])"));
  const std::string changed = wrap(joined, "a.json", {.run = {.principal = "wim", .socket = "/s"}});
  for (const auto& server : list_servers(changed, "a.json")) {
    EXPECT_EQ(server.run.principal, "wim");
    EXPECT_EQ(server.run.socket, "/s");
  }
  EXPECT_EQ(unwrap(changed, "a.json"), unwrap(text, "a.json"));
}

TEST(Editor, NamesAServerSoThatItsProfileApplies) {
  const std::vector<std::string> files{"npx", "-y", "@modelcontextprotocol/server-filesystem@1.0", "/srv"};
  EXPECT_EQ(after_wrapping(files).run.server, "filesystem");
  EXPECT_EQ(after_wrapping({"/v/bin/python", "-m", "mcp_server_git"}).run.server, "git");
  EXPECT_EQ(after_wrapping({"npx", "@modelcontextprotocol/server-github"}, "hub").run.server, "hub");
  EXPECT_EQ(after_wrapping({"my-notes"}, "memory").run.server, "memory-other");
  EXPECT_EQ(after_wrapping({"x"}, "@acme/My tools").run.server, "acme-My-tools");
  EXPECT_EQ(after_wrapping({"x"}, "工具").run.server, "server");

  const Policy policy = parse_policy(R"({"version": 1, "owners": {}, "principals": {"p": {"users": [1]}}, "places": [],
    "servers": {"files": {"profile": "filesystem"}, "docs": {}}})",
                                     "policy.json");
  EXPECT_EQ(after_wrapping(files, "docs", &policy).run.server, "docs");
  EXPECT_EQ(after_wrapping(files, "a", &policy).run.server, "files");
}

TEST(Editor, LeavesAndExplainsWhatItCannotConfine) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"command": "/usr/bin/docker", "args": ["run", "-i", "x"]})", "docker runs the server in a container"},
      {R"({"command": "${ENGINE:-podman}"})", "podman runs"},
      {R"({"command": "env", "args": ["-u", "X", "A=/b", "timeout", "9", "ssh", "host"]})", "another machine"},
      {R"({"command": "bash", "args": ["-lc", "cd /x && A=1 exec sudo server"]})", "sudo changes user"},
      {R"({"command": "flatpak", "args": ["run", "x"]})", "namespaces"},
      {R"({"command": "papc", "args": ["run", "--server", "a", "--", "docker", "run"]})", "container"},
      {R"({"type": "http", "url": "https://example.com/mcp"})", "by URL"},
      {R"({"command": "x", "httpUrl": "https://example.com/mcp"})", "by URL"},
      {R"({"command": "x", "sandboxEnabled": true})", "sandboxEnabled"},
      {R"({"command": "npx -y @a/b"})", "holds arguments"},
      {R"({"Command": "x"})", R"(no "command")"},
      {R"({"command": "x", "args": "-y"})", "not a list"},
      {R"({"command": "papc", "args": ["status"]})", "not as `papc run"},
  };
  for (const auto& [entry, reason] : cases) {
    const std::string text = config_of(nlohmann::json::parse(entry));
    EXPECT_EQ(wrapped(text), text);
    EXPECT_EQ(list_servers(text, "a.json").at(0).state, State::unconfinable) << entry;
    EXPECT_THAT(list_servers(text, "a.json").at(0).reason, HasSubstr(reason));
  }
  for (const std::vector<std::string>& command : {std::vector<std::string>{"npx", "tools", "docker"},
                                                  {"sh", "-c", "node server.js --via ssh"},
                                                  {"/opt/My Tools/server"},
                                                  {"papc", "mailbox"}}) {
    EXPECT_EQ(after_wrapping(command).state, State::wrapped) << command.back();
  }
}

TEST(Editor, NamesTheCauseAndPlaceOfAFault) {
  const std::tuple<const char*, std::string, const char*> cases[] = {
      {"a.json", "{\n \u201cservers\u201d: {}}", "a.json:2:2: a smart (curly) quote"},
      {"a.json", R"({"servers": {}}})", "a.json:1:16: text follows the end of the configuration"},
      {"a.json", R"({"servers": {,}})", "a.json:1:14: "},
      {"a.json", std::string("\xff\xfe{\0}\0", 6), "UTF-16"},
      {"a.json", std::string(100, '['), "nest more than"},
      {"a.json", "```json\n{}\n```", "a.json:1:1: the file holds a Markdown code fence"},
      {"a.TOML", "a\u00a0= 1", "a.TOML:1:2: a non-breaking space"},
      {"a.toml", "a = \u201cx\u201d", "a.toml:1:5: a smart (curly) quote"},
      {"a.toml", "a = 1\rb = 2\r", "carriage return alone"},
      {"a.toml", "[=", "a.toml:1:2: this is not valid TOML"},
      {"a.toml", "a = 1\nb = x", "a.toml:2:5: this is not valid TOML"},
      {"a.toml",
       std::string("\xff\xfe"
                   "a\0",
                   4),
       "UTF-16"},
      {"a.toml", "\n# caf\xe9", "a.toml:2:1: the line is not valid UTF-8"},
      {"a.toml", replaced(std::string(2000, '.'), ".", "a.") + "a = 1", "more than 1000 dots"},
  };
  for (const auto& row : cases) {
    EXPECT_THAT([&] { wrapped(std::get<1>(row), std::get<0>(row)); },
                ThrowsMessage<Error>(HasSubstr(std::get<2>(row))));
  }
}

}  // namespace
}  // namespace papc::setup
