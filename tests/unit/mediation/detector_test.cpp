#include "mediation/detector.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <random>

#include "mediation/base64.h"

namespace papc {
namespace {

using mediation::encode_base64;
using nlohmann::json;
using Strings = std::vector<std::string>;

std::string stand_in(unsigned item) { return "<" + std::to_string(item) + ">"; }
std::string awkward(unsigned /*item*/) { return "a \"b\"\\\n"; }

Detector detector_of(const Strings& values) {
  std::vector<Item> items;
  for (const auto& value : values) items.push_back({.values = {value}});
  return Detector(items);
}

std::string redact(const Detector& detector, const std::string& text) {
  return detector.replace(text, detector.find(text), stand_in);
}

std::string redact_text(const Detector& detector, const std::string& text) {
  return detector.replace_in_text(text, detector.find_in_text(text), stand_in);
}

// Each text must be found, or not, as plain text, as a string, with \u escapes, and within nested JSON.
void expect(const Item& item, const Strings& found, const Strings& left_alone) {
  const Detector detector({item});
  for (const Strings* texts : {&found, &left_alone}) {
    for (const std::string& text : *texts) {
      SCOPED_TRACE(text);
      const bool absent = texts == &left_alone;
      EXPECT_EQ(detector.find_in_text(text).empty(), absent);
      EXPECT_EQ(detector.find(json(text).dump()).empty(), absent);
      EXPECT_EQ(detector.find(json(text).dump(-1, ' ', true)).empty(), absent);
      if (!absent) {
        EXPECT_FALSE(detector.find(json(json::array({text}).dump(-1, ' ', true)).dump()).empty());
      }
    }
  }
}

TEST(Detector, ReadsNumbersByLocale) {
  for (const char* value : {"742,000", "742000", "742 000"}) {
    expect({.values = {value}}, {"742,000",    "742.000",        "742 000",           "742'000",       "742’000",
                                 "7,42,000",   "742000",         "742_000",           "742\u202f000",  "742,000.00",
                                 "742.000,00", "It is 742,000.", "$742,000",          "USD742000",     "７４２，０００",
                                 "٧٤٢٬٠٠٠",    "74\u200b2,000",  "in 2024 742,000",   "row 1 742,000", "Q3 742 000",
                                 "1 742'000",  "1\n742 000",     "12   742 000  100", "742  000",      "a,742000,5",
                                 "5,742000",   "742,000, 100",   "742,000²",          "-742000"},
           {"1,742,000", "742,0001", "0.742000", "742,000,000", "7420000", "1742000", "1 742 000", "742,000.5", "742",
            "0742000", "74,2000", "3fa742000bc", "742, 000"});
  }
  expect({.values = {"1,234.50"}}, {"1234.5", "1.234,50", "1 234,5"}, {"1,234", "1,234.56", "123450"});
}

TEST(Detector, ReadsNumbersWithinValues) {
  expect({.values = {"$742,000"}}, {"$742000", "$742 000.", "$7,42,000"}, {"$742,000,000", "$7420001", "742,000"});
  expect({.values = {"742000 EUR"}}, {"742.000 eur"}, {"1.742.000 EUR", "1742000 EUR"});
  expect({.values = {"CUST-1042"}}, {"cust‑1042", "CUST-1042,100"}, {"CUST-10421"});
  expect({.values = {"4111111111111111"}}, {"4111 1111 1111 1111", "4111-1111-1111-1111"}, {"94111 1111 1111 1111"});
  expect({.values = {"4111 1111 1111 1111"}}, {"4111111111111111"}, {});
}

TEST(Detector, ReadsWordsAsPeopleWriteThem) {
  expect({.values = {"Project Falcon"}},
         {"PROJECT falcon", "project \t\r\n falcon", "Ｐｒｏｊｅｃｔ\u3000Ｆａｌｃｏｎ", "Pro\u00adject Fal\u200dcon",
          "𝐏roject Falcon", "Project" + std::string(2000, ' ') + "Falcon"},
         {"Project Eagle", "Project, Falcon"});
  expect({.values = {"Straße Ölberg"}}, {"STRASSE ÖLBERG", "strasse o\u0308lberg"}, {"Strasse Alberg"});
  expect({.values = {"Сокол"}}, {"«СОКОЛ»"}, {"Соколов"});
  expect({.values = {"極秘"}}, {"これは極秘です"}, {});
  expect({.values = {"Ann"}}, {"ann", "Ann's", "to_ann", "x\nAnn", "Ann™", R"(C:\ann)"}, {"Anna", "planning", "Anné"});
  expect({.values = {"tom"}}, {R"(CORP\tom)"}, {"atom"});
  expect({.values = {R"(p\n"w/d)"}}, {R"(is p\n"w/d.)"}, {});
  const std::string key(40'000, 'k');
  expect({.values = {"a" + key}}, {"xa" + key + "y"}, {"b" + key});
}

TEST(Detector, MatchesPatterns) {
  expect({.pattern = R"(\bCUST-\d{4}\b)"}, {"CUST-1042", "x\nＣＵＳＴ-１０４２"}, {"cust-1042", "CUST-10421"});
  expect({.pattern = R"(Дело №?\d+)"}, {"ДЕЛО №12", "дело 7"}, {"дело"});
  EXPECT_EQ(redact(Detector({{.pattern = R"(key=\S+)"}}), R"({"a":"key=abc","b":1})"), R"({"a":"<0>","b":1})");
  EXPECT_EQ(redact(Detector({{.pattern = "a[^z]*z"}}), R"(["1a2",3,"z4"])"), R"(["1<0>","","4"])");
}

TEST(Detector, ReplacesInEveryPart) {
  const Detector detector = detector_of({"742,100", "Falcon"});
  EXPECT_EQ(redact(detector, R"({"f\u0061lcon":[1,742100,-742100.0,742,100],"b":"\u00e9 742,100."})"),
            R"({"<1>":[1,"<0>","<0>",742,100],"b":"\u00e9 <0>."})");
  EXPECT_EQ(redact(detector, R"(["{\"a\":742100,\"b\":\"x\\nF\\u0061lcon\"}"])"),
            R"(["{\"a\":\"<0>\",\"b\":\"x\\n<1>\"}"])");
  EXPECT_EQ(redact(detector, R"("\ud800Falcon")"), R"("\ud800<1>")");
  EXPECT_EQ(redact(detector, "742100"), R"("<0>")");
  EXPECT_EQ(redact_text(detector, "\xff falcon \xc2"), "\xff <1> \xc2");
  EXPECT_EQ(redact_text(detector, "{\"a\":742100}\n[742100]\n"), "{\"a\":\"<0>\"}\n[\"<0>\"]\n");
}

TEST(Detector, MergesOverlaps) {
  const Detector detector = detector_of({"red", "red kite", "kite hill"});
  EXPECT_EQ(detector.find(R"("a red kite hill b")").size(), 3U);
  EXPECT_EQ(redact(detector, R"("a red kite hill b")"), R"("a <1> b")");
}

TEST(Detector, ReadsTextualBlobs) {
  const Detector detector = detector_of({"742,000", "Falcon"});
  const std::string raw = encode_base64("??? Falcon has 742.000");
  const std::string safe = encode_base64("??? <1> has <0>");
  const std::vector<std::function<json(const std::string&)>> carriers = {
      [](const std::string& blob) { return json{{"blob", blob}}; },
      [](const std::string& blob) { return json{{"data", blob}}; },
      [](const std::string& blob) { return json(json{{"data", blob}}.dump(2)); },
      [](const std::string& blob) { return json("see data:text/plain;base64," + blob + " now"); },
      [](const std::string& blob) { return json{{"blob", encode_base64(json{{"data", blob}}.dump())}}; },
  };
  for (const auto& carry : carriers) EXPECT_EQ(redact(detector, carry(raw).dump(1)), carry(safe).dump(1));
  EXPECT_EQ(redact(detector, R"({"blob":"Pz8\/\n)" + raw.substr(4) + "\"}"), carriers[0](safe).dump());
  EXPECT_TRUE(detector.find(json{{"text", raw}}.dump()).empty());
  EXPECT_TRUE(detector.find(json{{"data", encode_base64("\x89PNG Falcon")}}.dump()).empty());

  const std::string message = carriers[0](raw).dump();
  EXPECT_EQ(detector.replace(message, {detector.find(message).at(0)}, stand_in),
            carriers[0](encode_base64("??? Falcon has <0>")).dump());
}

TEST(Detector, WithNoItemsFindsNothing) {
  const Detector detector({});
  EXPECT_EQ(redact(detector, "[1]"), "[1]");
  EXPECT_EQ(detector.longest_match(), 0U);
}

TEST(Detector, CopesWithTextThatGrowsOrRepeats) {
  std::string text;
  for (int i = 0; i < 5000; ++i) text += "㌀㌀㌀ Falcon ";
  EXPECT_EQ(detector_of({"Falcon"}).find_in_text(text).size(), 5000U);
  EXPECT_EQ(Detector({{.pattern = "a+"}}).find_in_text(std::string(100'000, 'a')).size(), 1U);
}

// Whatever surrounds a value and however deep it lies, replacing it gives what writing the stand-in there would have.
TEST(Detector, ReplacesExactlyTheValueAtAnyDepth) {
  const Detector detector = detector_of({"742,000", "Projekt Ölberg"});
  const Strings spellings = {"742 000", "７４２０００", "7,42,000.00", "PROJEKT\n  o\u0308lberg",
                             "Pro\u200bjekt Ölberg"};
  const Strings noise = {
      "a", " ", "\n", "\"", "\\", "é", "😀", "\t", "/", "ﬁ", "n", std::string(23, ' '), "some plain words, "};
  std::mt19937 random(1);
  const auto filler = [&] {
    std::string text;
    for (size_t left = random() % 200; left > 0; --left) text += noise[random() % noise.size()];
    return text;
  };
  for (int round = 0; round < 500; ++round) {
    const std::string before = "x" + filler() + "(";
    const std::string after = ")" + filler();
    std::string raw = std::string(before).append(spellings[random() % spellings.size()]).append(after);
    std::string safe = std::string(before).append(awkward(0)).append(after);
    for (size_t depth = 1 + random() % 3; depth > 0; --depth) {
      const bool ascii = random() % 2 == 0;
      for (std::string* text : {&raw, &safe}) *text = json{{"k", *text}, {"n", 1}}.dump(-1, ' ', ascii);
    }
    ASSERT_EQ(detector.replace(raw, detector.find(raw), awkward), safe) << raw;
  }
}

TEST(Detector, KeepsAnyJsonValidAndAnyBytesInBounds) {
  const Detector detector({{.values = {"742,000"}}, {.values = {"nan"}}, {.pattern = R"(q[^z]*z|\\)"}});
  const Strings pieces = {"742", ",", "000", "\\", "n",    "an",   "\"",          "u00",  "q",
                          "z",   " ", "[",   "]",  "\xe2", "\x80", "\"data\":\"", "bmFu", ";base64,"};
  std::mt19937 random(2);
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (size_t left = random() % 30; left > 0; --left) text += pieces[random() % pieces.size()];
    redact_text(detector, text);
    const std::string message = json{text, 742000, text}.dump(-1, ' ', false, json::error_handler_t::replace);
    ASSERT_TRUE(json::accept(detector.replace(message, detector.find(message), awkward))) << message;
  }
}

}  // namespace
}  // namespace papc
