// The fast ways through a text must find what the plain ways do.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <random>

#include "base/chunk.h"
#include "matching/characters.h"
#include "matching/folded.h"
#include "mediation/base64.h"
#include "mediation/detector.h"

namespace papc {
namespace {

// Runs each test with every set of instructions that this processor has.
class EachWidth : public testing::TestWithParam<size_t> {
 protected:
  void SetUp() override { chunk::width = std::min(widest_, GetParam()); }
  void TearDown() override { chunk::width = widest_; }

  std::string mixture(const std::vector<std::string>& pieces, size_t most) {
    std::string text;
    for (size_t left = random() % most; left > 0; --left) text += pieces[random() % pieces.size()];
    return text;
  }

  std::mt19937 random{1};

 private:
  size_t widest_ = chunk::width;
};
INSTANTIATE_TEST_SUITE_P(Scanning, EachWidth, testing::Values(16, 32, 64));

std::string folded_one_by_one(std::string_view source, match::Syntax syntax) {
  using match::Syntax;
  std::string text = " ";
  for (bool in_string = false; !source.empty();) {
    const auto byte = static_cast<signed char>(source.front());
    const bool is_punctuation = byte <= ' ' || std::string_view(",[]{}").contains(source.front());
    if (syntax == Syntax::json ? byte == '"' || (!in_string && is_punctuation)
                               : syntax == Syntax::escaped && byte == '\n') {
      in_string ^= byte == '"';
      if (text.back() != '\n') text += '\n';
      source.remove_prefix(1);
      continue;
    }
    const auto [code, size] =
        byte == '\\' && syntax != Syntax::plain ? match::read_escape(source) : match::read_utf8(source);
    const match::Form& form = match::Forms::of(code);
    const std::string_view bytes(form.bytes.data(), form.size);
    if (bytes != " " || (text.back() != ' ' && text.back() != '\n')) text += bytes;
    source.remove_prefix(size);
  }
  return text.substr(1);
}

TEST_P(EachWidth, FoldsChunksAsItWouldCharacters) {
  std::vector<std::string> pieces{"a", " ", "  ", "\\n", "\\\"", "\\\\", "\"", ",", "{", ":1", "plain words", "\\/"};
  for (const char* rarer :
       {"É",    "я",       "語",       "か",     "が",   "한",       "😀",           "\n",           "\t",
        "\\",   "\\u00e9", "\u00a0",   "\u200b", "㌀",   "\xc0\x80", "\xe0\x91\x8f", "\xed\xa0\x80", "\xf8\xaa\x9e\x80",
        "\x80", "\xe2",    "\xe8\xaa", "\xd1",   "\x7f", "\\b"}) {
    pieces.emplace_back(rarer);
    for (int round = 0; round < 150; ++round) {
      const std::string source = mixture(pieces, round % 10 == 0 ? 1500 : 100);
      const auto syntax = static_cast<match::Syntax>(round % 3);
      ASSERT_EQ(match::Folded(source, syntax).text(), folded_one_by_one(source, syntax)) << source;
    }
  }
}

TEST_P(EachWidth, FoldsEveryCharacterOfTwoOrThreeBytes) {
  std::string source;
  for (char32_t code = 0x80; code < 0x10000; ++code) {
    if (code < 0xd800 || code > 0xdfff) match::append_utf8(source, code);
  }
  const std::string expected = folded_one_by_one(source, match::Syntax::plain);
  EXPECT_TRUE(match::Folded(source, match::Syntax::plain).text() == expected);
}

TEST_P(EachWidth, FindsEachOfManyValuesAtEachPlace) {
  std::vector<Item> items;
  for (size_t index = 0; index < 400; ++index) {
    const std::string number = std::to_string(100'000 + index * 7919);
    items.push_back(
        {.values = {index % 2 == 0 ? number : std::string(index % 50, 'k') + "Q" + number.substr(2) + "x@acme"}});
  }
  const Detector detector(items);
  for (unsigned index = 0; index < items.size(); ++index) {
    const size_t place = random() % 200;
    const std::string& value = items[index].values.front();
    const auto findings = detector.find_in_text(std::string(place, '-') + value + std::string(random() % 70, '-'));
    ASSERT_EQ(std::ranges::count(findings, Finding{{place, place + value.size()}, index}), 1) << value;
  }
}

TEST_P(EachWidth, FindsTheSameHoweverAMessageArrives) {
  const Detector detector({{.values = {"742,000", "Ann", "Projekt Ölberg"}},
                           {.values = {"1,234.50", "sk_0123456789abcdefghijklmnopqrstuvwxyz0123456789"}},
                           {.pattern = R"(\bCUST-\d{4}$)"},
                           {.pattern = "<<[^z]*>>"}});
  const std::vector<std::string> pieces{
      "742",
      ",",
      "000",
      " ",
      "1234.5",
      "\n",
      "Ann",
      "a",
      "\\",
      "n",
      "\"",
      "PROJEKT ölberg",
      "Projekt\\n\\u00d6lberg",
      "sk_0123456789abcdefghijklmnopqrstuvwxyz0123456789",
      ";base64," + mediation::encode_base64("to Ann") + " ",
      "some words that are of no interest at all, and go on for quite a while so that the escapes lie far apart "};
  const std::vector<std::string> endings{"", "", " CUST-1042", "<<" + std::string(300, 'y') + ">>"};
  EarlyScan scan;
  size_t found = 0;
  for (size_t round = 0; round < 400; ++round) {
    const nlohmann::json parts{mixture(pieces, 200), 742000, mixture(pieces, 50) + endings[round % endings.size()]};
    const std::string message = parts.dump(-1, ' ', round % 3 == 0);
    scan.restart();
    for (size_t size = 0; size < message.size(); size += random() % 300) {
      const std::vector<char> moved(message.begin(), message.begin() + static_cast<ptrdiff_t>(size));
      scan.advance(detector, {moved.data(), size});
    }
    const Scanned scanned = scan.finish(message);
    ASSERT_EQ(scanned.findings, detector.find(message)) << message;
    found += scanned.findings.size();
  }
  EXPECT_GT(found, 4000U);
}

TEST(EarlyScan, StandsOnlyForItsOwnMessageAndItems) {
  const Detector before({{.values = {"Falcon"}}});
  const Detector after({{.values = {"Eagle"}}});
  const std::string message = R"(["Eagle"])";
  EarlyScan scan;
  scan.advance(before, message);
  const Scanned scanned = scan.finish(message);
  EXPECT_TRUE(before.find(message, scanned).empty());
  EXPECT_EQ(after.find(message, scanned).size(), 1U);
  EXPECT_EQ(before.find(R"(["Falcon"])", scanned).size(), 1U);
}

}  // namespace
}  // namespace papc
