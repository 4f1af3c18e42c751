// A safe view is valid JSON of the same shape, and no decoding of its strings holds an item.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "fuzz.h"
#include "mediation/decision_engine.h"

using namespace papc;
using fuzz::require;
using nlohmann::json;

namespace {

constexpr const char* token = "tok-99-zulu";

const DecisionEngine& decision_engine() {
  static const Policy policy{
      {.owners = {{.name = "sales", .release = Release::rewrite}},
       .principals = {{.name = "analyst"}},
       .places = {{.path = "/inbox", .screen = true}}},
      {{.id = "token", .values = {token}, .abstraction = "a \"token\"\\"},
       {.id = "budget", .values = {"742,000"}, .abstraction = "a budget"},
       {.id = "customer", .values = {"Zoë \"Z\" Ñandú", "two\nlines"}, .abstraction = "a customer"},
       {.id = "case", .pattern = "CASE-[0-9]{4}", .abstraction = "a case"}}};
  static const DecisionEngine made(policy);
  return made;
}

bool has_token(std::string_view text) { return text.contains(" " + std::string(token) + " "); }

bool holds_token(const json& value) {
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    return has_token(text) || holds_token(json::parse(text, nullptr, false));
  }
  if (!value.is_structured()) return false;
  for (const auto& [key, inner] : value.items()) {
    if (has_token(key) || holds_token(inner)) return true;
  }
  return false;
}

// The brackets, commas and colons outside strings.
std::string shape_of(std::string_view text) {
  std::string shape;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    quoted ^= text[i] == '"';
    if (!quoted && std::string_view("{}[],:").contains(text[i])) shape += text[i];
  }
  return shape;
}

void require_same_in_pieces(std::string_view payload) {
  EarlyScan scan;
  const size_t piece = 1 + payload.size() % 61 + payload.size() / 16;
  for (size_t size = piece; size < payload.size(); size += piece)
    scan.advance(decision_engine().detector(), std::string(payload.substr(0, size)));
  const auto parts = [](const Finding& each) { return std::tie(each.item, each.span); };
  require(std::ranges::equal(decision_engine().detector().find(payload, scan.finish(payload)),
                             decision_engine().detector().find(payload), {}, parts, parts),
          "a message that is scanned as it arrives has the same items");
}

void require_safe_view(const std::string& payload, bool screened) {
  require_same_in_pieces(payload);
  const Decision decision = decision_engine().decide({.origin = {.screened = screened}, .payload = payload});
  if (decision.form == Decision::Form::nothing) return;
  const std::string& view = decision.form == Decision::Form::unchanged ? payload : decision.text;
  const json read = json::parse(view, nullptr, false);
  require(!read.is_discarded(), "a safe view is JSON");
  require(shape_of(view) == shape_of(payload), "a safe view has its payload's shape");
  require(!holds_token(read), "a safe view holds no item");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text = fuzz::stretched(fuzz::as_text(data, size));
  const std::string filtered = decision_engine().without_items(text);
  require(!has_token(filtered), "filtered bytes hold no item");
  if (!is_utf8(text)) return 0;
  require(is_utf8(filtered), "no character is cut");

  const bool screened = size % 2 == 0;
  require_safe_view(json(text).dump(-1, ' ', size % 3 == 0), screened);
  // The second parser would pass a byte order mark, and stop at a NUL.
  if (text.starts_with('{') && !text.contains('\0') && json::accept(text)) {
    require_safe_view(text, screened);
    require(json::accept(filtered), "JSON that is filtered as bytes stays JSON");
  }
  return 0;
}
