#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "samples.h"

namespace papc {
namespace {

using namespace std::string_literals;

// `marked` is one ASCII line up to a '^', which stands just before its only fault.
struct Case {
  std::string marked;
  std::string message;  // how it starts
};

void expect_faults(const std::vector<Case>& cases) {
  for (auto [text, message] : cases) {
    const size_t mark = text.find('^');
    const std::string faults = faults_of(text.erase(mark, 1));
    const std::string expected = sample_file + ":1:"s + std::to_string(mark + 1) + ": " + message;
    EXPECT_EQ(faults.substr(0, expected.size()), expected) << faults;
    EXPECT_EQ(faults.find('\n'), std::string::npos) << faults;
    EXPECT_EQ(faults.find("s3cret"), std::string::npos) << faults;
  }
}

std::string repeat(int count, const std::function<std::string(const std::string&)>& entry) {
  std::string text;
  for (int i = 1; i <= count; ++i) text.append(i == 1 ? "" : ",").append(entry(std::to_string(i)));
  return text;
}

Case bad_path(const std::string& path, const std::string& message) {
  return {with_places(R"({"path":^")" + path + "\"}"), message};
}

Case bad_address(const std::string& address, const std::string& cause) {
  return {with_peers(R"({"address":^")" + address + "\"}"), "the address \"" + address + "\" " + cause};
}

std::string item(const std::string& keys) {
  return with_items(R"({"id":"a","owner":"hr","abstraction":"x",)" + keys + "}");
}

TEST(Faults, Syntax) {
  expect_faults({
      {"^", "the file is empty"},
      {"^ // later", "the file is empty"},
      {"^\xff\xfe{\0}\0"s, "the file is UTF-16"},
      {"^{\0}\0"s, "the file is UTF-16"},
      {"{} ^\0 more"s, "the file holds a NUL byte"},
      {R"({"a":[^,]})", "a comma has no value before it. Remove it"},
      {R"({"a":[1,^,]})", "a comma has no value before it"},
      {R"({"a":1, /* , */ ^,})", "a comma has no value before it"},
      {R"({^,})", "a comma has no value before it"},
      {R"({"a":^,})", "expected a value"},
      {"{^“a”:1}", "a smart (curly) quote"},
      {"{\"a\":^\"s3cret”,\n}", "a smart (curly) quote"},
      {"{^'a':1}", "a string is in single quotes"},
      {"{^a:1}", "expected a key"},
      {"^\x1b[32m{}", "the file holds terminal colour codes"},
      {R"({"a" ^1})", "expected ':'"},
      {R"({"a":1/*x*/^"b":2})", "expected ',' or '}'"},
      {R"(["a" ^"s3cret"])", "expected ',' or ']'"},
      {R"(["a",^,"b"])", "a comma has no value before it"},
      {"[^s3cret]", "expected a value"},
      {R"([^"s3cret\q"])", "a string has an invalid escape"},
      {"[^\"s3cret\xe9\"]", "a string is not valid UTF-8"},
      {R"([^"s3cret)", "a string is never closed"},
      {"[^1e999]", "a number is too large. Put it"},
      {"{^/* open", "a comment is never closed"},
      {R"({"a":1^)", "the file ends too early"},
      {"{}^}", "text follows the end"},
  });
}

TEST(Faults, KeysAndValues) {
  expect_faults({
      {"^[]", "the policy must be an object, not a list"},
      {R"(^{"owners":{},"principals":{},"places":[]})", R"(the policy has no "version")"},
      {R"({"version":^2,"owners":{},"principals":{},"places":[]})", R"("version" is out of range. Use 1)"},
      {with_keys(R"(^"PLACES":[])"), R"(unknown key "PLACES". Did you mean "places"?)"},
      {with_keys(R"("places":[],^"places":[])"), R"(the key "places" is repeated)"},
      {with_places(R"({"path":"/a",^"lable":[]})"), R"(unknown key "lable". Did you mean "label"?)"},
      {with_places(R"({"path":"/a",^"\u001b\n":1})"), R"(unknown key "\u001b\u000a")"},
      {with_places(R"({"path":"/a","writable":^"yes"})"), R"("writable" must be a boolean, not a string)"},
      {with_places(R"({"path":"/a","label":[^"finace"]})"), R"(unknown owner "finace". Did you mean "finance"?)"},
      {with_places(R"({"path":"/a","zone":^"Shared"})"), R"("zone" cannot be "Shared". Did you mean "shared"?)"},
      {with_places(R"({"path":"/a","names":^"public","writable":true})"), "a writable place cannot have public"},
      {with_owners(R"("a":{},^"a":{})"), R"(the key "a" is repeated)"},
      {with_owners(R"(^"a b":{})"), R"("a b" is not a valid name)"},
      {with_principals(R"("a":^{"users":[]})"), R"(nobody can act as the principal "a")"},
      {with_principals(R"("a":{"users":[^-1]})"), R"(an entry of "users" is out of range)"},
      {with_principals(R"("a":{"groups":[^"4294967295"]})"), R"(the group id "4294967295" is out of range)"},
      {with_principals(R"("a":{"users":[^"root\u0000x"]})"), R"("root\u0000x" cannot name a user)"},
      {with_principals(R"("a":{"users":[0],"privilege":^2.5})"), R"("privilege" is out of range)"},
      {item(R"("values":^"s3cret")"), R"("values" must be a list, not a string)"},
      {item(R"("values":[^{"s3cret":1,"s3cret":2}])"), R"(an entry of "values" must be a string, not an object)"},
      {item(R"("values":["s3cret",^" "])"), R"(an entry of "values" is blank)"},
      {item(R"("values":["v"],"raw_readers":[^"boss"])"), R"(unknown principal "boss". Declare it under "principals")"},
      {item(R"("values":["v"],"forbidden_channels":[^"mail"])"), R"(an entry of "forbidden_channels" cannot be)"},
      {item(R"("values":["v"],"sensitivity":^1.1)"), R"("sensitivity" is out of range)"},
      {item(R"("values":["v"]},{"id":^"a","owner":"hr","abstraction":"x","values":["w"])"), R"(the item id "a" is)"},
      {with_items(R"(^{"id":"a","owner":"hr","abstraction":"x","values":[]})"), R"(the item "a" has no values)"},
  });
}

TEST(Faults, Mediation) {
  expect_faults({
      {with_items(R"(^{"id":"a","owner":"hr","abstraction":"x"})"), R"(the item "a" needs exactly one of)"},
      {with_items(R"(^{"id":"a","owner":"hr","abstraction":"x","values":["v"],"pattern":"v"})"),
       R"(the item "a" needs)"},
      {item(R"("values":[^"\u200b"])"), "the text has no visible character"},
      {item(R"("pattern":^"(s3cret")"), "the pattern cannot be used"},
      {item(R"("pattern":^"s3cret|")"), "the pattern matches the empty text"},
      {item(R"("values_from":^"/papc-absent")"), R"(cannot read "/papc-absent")"},
      {item(R"("values_from":^"/dev/zero")"), R"("/dev/zero" is not a regular file)"},
      {item(R"("values_from":^"~/.env")"), "a file of values cannot be under ~"},
      {with_items(R"({"id":"a","owner":"hr","abstraction":^"is S3CRET","values":["s3cret"]})"),
       R"(an abstraction or sentence contains a value of the item "a")"},
      {R"({"version":1,"owners":{"hr":{"sentences":[^"About 742.000"]}},"principals":{},"places":[],)"
       R"("items":[{"id":"a","owner":"hr","abstraction":"x","values":["742,000"]}]})",
       "an abstraction or sentence contains"},
      {with_owners(R"("a":{"approvers":^"root"})"), R"("approvers" must be a list)"},
      {with_server(R"({"profile":^"filesytem"})"), R"("profile" cannot be "filesytem". Did you mean "filesystem"?)"},
      {with_server(R"({"release_values":[^[]]})"), R"(an entry of "release_values" must be a string, number)"},
      {with_tool(R"({"channel":"tool","effect":"send","payload":[^"text"]})"), R"("text" is not a JSON pointer)"},
      {with_section("topology", R"({"boss":^[]})"), R"(unknown principal "boss")"},
      {with_section("lease", R"({"ttl":^"1w"})"), R"("1w" is not a duration)"},
      {with_section("quarantine", R"({"ttl":^0})"), R"("ttl" is out of range)"},
      {with_section("risk", R"({"patterns":{"poison":[^"(?=a)b"]}})"), "the pattern cannot be used"},
  });
}

TEST(Faults, Paths) {
  expect_faults({
      bad_path("", "the path is empty"),
      bad_path(R"(/a\u0000b)", "the path holds a NUL"),
      bad_path("/a/*.env", R"(the path "/a/*.env" is a pattern)"),
      bad_path("/a/${USER}", R"(the path "/a/${USER}" holds a variable)"),
      bad_path("~ana/a", R"(the path "~ana/a" starts with ~user)"),
      bad_path("~/a/../..", "the path climbs out of ~"),
      bad_path(std::string(256, 'a'), "a name in the path is longer than 255 bytes"),
      bad_path(repeat(2000, [](const std::string&) { return "/a"; }), "the path is longer than 4095 bytes"),
      bad_path("../../proc/1", R"(the place "/proc/1" is within /proc)"),
      {with_places(R"({"path":"/etc/papc/a/"},{"path":^"a"})"), R"(the place "/etc/papc/a" is listed twice)"},
  });
}

TEST(Faults, Addresses) {
  expect_faults({
      bad_address("*.example", "is a wildcard"),
      bad_address(":80", "has no host"),
      bad_address("a.example:0", "has a bad port"),
      bad_address("a.example:65536", "has a bad port"),
      bad_address("a.example:", "has a bad port"),
      bad_address("a..example", "is not a valid host name"),
      bad_address("10.1.2.3/8", "has host bits set. Write 10.0.0.0/8 for"),
      bad_address("[fd00::1/8]:443", "has host bits set. Write fd00::/8 for"),
      bad_address("10.0.0.0/33", "has a bad prefix length"),
      bad_address("127.1", "is not a valid IP address"),
      bad_address("0x7f000001", "is not a valid IP address"),
      bad_address("[::1", "has misplaced brackets"),
      bad_address("[::1]80", "has misplaced brackets"),
      bad_address("unix:@bus", "is an abstract socket"),
      bad_address("~/a.sock", "looks like a path"),
      {with_peers(R"({"address":^"https://me:s3cret@a.example/"})"), "the address is a URL"},
      {with_peers(R"(^{"address":"0.0.0.0:80"})"), R"(the address "0.0.0.0:80" is unspecified)"},
      {with_peers(R"(^{"address":"::"})"), R"(the address "::" is unspecified)"},
      {with_peers(R"(^{"address":"::1","listen":true})"), R"(the address "::1" cannot be listened on)"},
      {with_peers(R"(^{"address":"localhost:80","listen":true})"), R"(the address "localhost:80" cannot be)"},
      {with_peers(R"({"address":"a.example"},{"address":^"A.example.:*"})"), R"(the peer "A.example.:*" is listed)"},
      {with_peers(R"({"address":"1.2.3.4"},{"address":^"::ffff:1.2.3.4"})"), R"(the peer "::ffff:1.2.3.4" is listed)"},
  });
}

TEST(Faults, Limits) {
  const auto owner = [](const std::string& n) { return "\"o" + n + "\":{}"; };
  const auto principal = [](const std::string& n) { return "\"p" + n + R"(":{"users":[0]})"; };
  const auto place = [](const std::string& n) { return R"({"path":"/)" + n + "\"}"; };
  const auto peer = [](const std::string& n) { return R"({"address":"a.example:)" + n + "\"}"; };
  expect_faults({
      {"^" + std::string((64 << 20) + 1, ' '), "the file is larger than 64 MiB"},
      {std::string(32, '[') + "^[", "lists and objects nest more than 32 deep"},
      {with_owners(repeat(64, owner) + ",^" + owner("0")), R"("owners" has more than 64 entries)"},
      {with_principals(repeat(256, principal) + ",^" + principal("0")), R"("principals" has more than 256)"},
      {with_places(repeat(10'000, place) + ",^{}"), R"("places" has more than 10000)"},
      {with_peers(repeat(10'000, peer) + ",^{}"), R"("peers" has more than 10000)"},
  });
  EXPECT_EQ(faults_of(with_owners(repeat(64, owner))), "");
  EXPECT_EQ(faults_of(with_peers(repeat(10'000, peer))), "");
  EXPECT_THROW(load_policy("/dev/zero"), Error);
}

TEST(Faults, ComeInFileOrderAtLinesAndCharacters) {
  EXPECT_EQ(faults_of("\ufeff{\"places\":7,\r\n/*é*/\"version\":3,\n\"owners\":{},\"principals\":{}}"),
            "/etc/papc/p.json:1:11: \"places\" must be a list, not a number. Write it as [...]\n"
            "/etc/papc/p.json:2:16: \"version\" is out of range. Use 1");
}

TEST(Faults, StopAtTwenty) {
  EXPECT_EQ(std::ranges::count(faults_of(with_places(repeat(50, [](const std::string& n) { return n; }))), '\n'), 19);
}

}  // namespace
}  // namespace papc
