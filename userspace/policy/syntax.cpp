#include "policy/syntax.h"

#include <algorithm>
#include <array>

#include "policy/limits.h"

namespace papc::policy {
namespace {

struct Explanation {
  std::string_view sign;
  const char* cause;
  const char* remedy;
};

constexpr Explanation smart_quote = {"", "a smart (curly) quote stands in for a plain one", "Replace it with \""};

// By the text at which the parser gave up.
constexpr auto by_text = std::to_array<Explanation>({
    {"\u201c", smart_quote.cause, smart_quote.remedy},
    {"\u201d", smart_quote.cause, smart_quote.remedy},
    {"\u201e", smart_quote.cause, smart_quote.remedy},
    {"\u2018", smart_quote.cause, smart_quote.remedy},
    {"\u2019", smart_quote.cause, smart_quote.remedy},
    {"'", "a string is in single quotes", "Use double quotes"},
    {"#", "'#' does not start a comment", "Use // or /* */"},
    {"\u00a0", "a non-breaking space is outside a string", "Replace it with a plain space"},
    {"\u200b", "a zero-width space is outside a string", "Delete it"},
    {"\ufeff", "a byte order mark is inside the file", "Delete it"},
    {"```", "the file holds a Markdown code fence", "Delete that line"},
    {"\x1b", "the file holds terminal colour codes", "Save it again as plain text"},
});

// By the words of the parser's report. The first match wins.
constexpr auto by_report = std::to_array<Explanation>({
    {"ill-formed UTF-8", "a string is not valid UTF-8", "Save the file as UTF-8"},
    {"missing closing quote", "a string is never closed", "End it with \""},
    {"control character", "a string holds a line break or another control character",
     R"(Close the string on its line, and write \n or \t for those characters)"},
    {"invalid string", "a string has an invalid escape", R"(Write a backslash as \\)"},
    {"missing closing '*/'", "a comment is never closed", "End it with */"},
    {"invalid number", "a number is malformed", "Write it like 4 or 0.5, or put text in double quotes"},
    {"number overflow", "a number is too large", "Put it in double quotes if it is text"},
    {"unexpected end of input", "the file ends too early", "Close every '{' and '['"},
    {"parsing object key", "expected a key", "Write keys in double quotes, with one comma between entries"},
    {"parsing object separator", "expected ':' after the key", "Add the colon"},
    {"parsing object", "expected ',' or '}'", "Add the missing comma or brace"},
    {"parsing array", "expected ',' or ']'", "Add the missing comma or bracket"},
});

constexpr Explanation excess = {"", "text follows the end of the policy", "Remove it, or look for a '}' too many"};
constexpr Explanation no_value = {"", "expected a value", "Put text in double quotes; true and false are lower case"};

bool has_smart_quote(std::string_view text) { return text.contains("\u201c") || text.contains("\u201d"); }

const Explanation& explanation_at(std::string_view text, size_t at, const ParseFailure& failure) {
  for (const auto& row : by_text) {
    if (text.substr(at).starts_with(row.sign)) return row;
  }
  if (failure.report.ends_with("; expected end of input")) return excess;
  // The rest of the report is the file's own text, which must not choose the explanation.
  const auto report = failure.report.substr(0, failure.report.find("; last read"));
  // A string closed by a smart quote runs on, to the end of its line or to the next string's opening quote.
  const bool ran_to_line_end = report.contains("control character");
  if (ran_to_line_end && has_smart_quote(text.substr(at, failure.stopped_at - at))) return smart_quote;
  if (at == failure.accepted_end && has_smart_quote(text.substr(0, at).substr(failure.accepted_start))) {
    return smart_quote;
  }
  for (const auto& row : by_report) {
    if (report.contains(row.sign)) return row;
  }
  return no_value;
}

}  // namespace

Gap skip_gap(std::string_view text, size_t from) {
  Gap gap{from, std::nullopt};
  while (true) {
    gap.end = std::min(text.find_first_not_of(" \t\r\n", gap.end), text.size());
    const auto rest = text.substr(gap.end);
    if (rest.starts_with("//")) {
      gap.end += std::min(rest.find_first_of("\r\n"), rest.size());
    } else if (const size_t close = rest.starts_with("/*") ? rest.find("*/", 2) : std::string_view::npos;
               close != std::string_view::npos) {
      gap.end += close + 2;
    } else if (!gap.separator && (rest.starts_with(',') || rest.starts_with(':'))) {
      gap.separator = gap.end++;
    } else {
      return gap;
    }
  }
}

size_t end_of_string(std::string_view text, size_t begin) {
  size_t at = begin + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

std::string blank_trailing_commas(std::string_view text) {
  std::string strict(text);
  for (size_t offset = 0; offset < text.size();) {
    const Gap gap = skip_gap(text, offset);
    if (gap.end == text.size() || text[gap.end] == '/') break;  // the parser reports an unclosed comment
    const bool closes = text[gap.end] == ']' || text[gap.end] == '}';
    const bool follows_value = offset > 0 && !std::string_view("[{,:").contains(text[offset - 1]);
    if (closes && follows_value && gap.separator && text[*gap.separator] == ',') strict[*gap.separator] = ' ';
    offset = text[gap.end] == '"' ? end_of_string(text, gap.end) : gap.end + 1;
  }
  return strict;
}

void check_bytes(std::string_view text, Faults& faults) {
  const size_t nul = text.find('\0');
  const Gap leading = skip_gap(text, 0);
  if (text.size() > max_file_size) {
    faults.add(0, Error("the file is larger than " + std::to_string(max_file_size >> 20) + " MiB",
                        "Check that it is the policy, and shorten it"));
  } else if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || (nul < 2 && text.size() % 2 == 0)) {
    faults.add(0, Error("the file is UTF-16 or UTF-32", "Save it as UTF-8"));
  } else if (nul != std::string_view::npos) {
    // The parser would take it for the end of the file, and ignore the rest.
    faults.add(nul, Error("the file holds a NUL byte", "Remove it"));
  } else if (leading.end == text.size() && !leading.separator) {
    faults.add(0, Error("the file is empty", R"(A policy needs "version", "owners", "principals" and "places")"));
  }
}

void explain_syntax(std::string_view text, const ParseFailure& failure, Faults& faults) {
  const Gap gap = skip_gap(text, failure.accepted_end);
  const size_t at = std::min(gap.end, failure.stopped_at);
  const auto accepted = text.substr(failure.accepted_start, failure.accepted_end - failure.accepted_start);
  const bool follows_comma = gap.separator && *gap.separator < at && text[*gap.separator] == ',';
  if (text.substr(at).starts_with(',') && (accepted == "[" || accepted == "{" || follows_comma)) {
    faults.add(at, Error("a comma has no value before it", "Remove it"));
    return;
  }
  const auto& explanation = explanation_at(text, at, failure);
  faults.add(at, Error(explanation.cause, explanation.remedy));
}

}  // namespace papc::policy
