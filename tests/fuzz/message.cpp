// A line that papc relays reads the same to a second parser, and so does each message that papc makes from it.
#include "mcp/message.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <regex>

#include "fuzz.h"
#include "mcp/catalogue.h"
#include "mcp/compose.h"

using namespace papc;
using fuzz::require;
using nlohmann::json;

namespace {

constexpr const char* note = "a \"note\"\n";

json parsed(std::string_view text) { return json::parse(text, nullptr, false); }

// The second parser refuses half of a surrogate pair and a number that overflows, which JSON's grammar allows.
bool is_beyond_second_parser(const std::string& text) {
  static const std::regex such(R"(\\u[dD][89a-fA-F]|[0-9][eE]\+?[0-9]{2}|[0-9]{200})");
  return std::regex_search(text, such);
}

void require_part(std::string_view part, const json& whole, const char* pointer) {
  const json::json_pointer at(pointer);
  require(whole.contains(at) ? parsed(part) == whole.at(at) : part.empty(), pointer);
}

void require_edits(mcp::Inspector& inspector, const mcp::Message& message, json expected) {
  std::vector<mcp::Edit> edits;
  if (const auto edit = mcp::annotate(message, note)) {
    edits.push_back(*edit);
    if (expected.contains("result")) {
      expected["result"]["content"].push_back({{"type", "text"}, {"text", note}});
    } else {
      expected["error"]["message"].get_ref<std::string&>().append("\n").append(note);
    }
  }
  if (const auto edit = mcp::make_private(message)) edits.push_back(*edit);
  if (expected.contains("/result/cacheScope"_json_pointer)) expected["result"]["cacheScope"] = "private";
  const std::string edited = mcp::apply(message.text, edits);
  require(inspector.own(edited) && parsed(edited) == expected, "an edit changes what it means to, and no more");
}

void require_agreement(mcp::Inspector& inspector, const mcp::Message& message, const json& whole) {
  using Type = mcp::Message::Type;
  require(parsed(message.text) == whole, "a message's text is all of it");
  require(message.method == whole.value("method", ""), "the method");
  require(message.type == (!whole.contains("method") ? Type::response
                           : whole.contains("id")    ? Type::request
                                                     : Type::notification),
          "the type");
  require_part(message.id, whole, "/id");
  require_part(message.params, whole, "/params");
  require_part(message.result, whole, "/result");
  require_part(message.arguments, whole, "/params/arguments");
  require_part(message.cancelled, whole, "/params/requestId");
  require_part(message.structured, whole, "/result/structuredContent");
  if (const auto name = "/params/name"_json_pointer; whole.contains(name) && whole.at(name).is_string())
    require(whole.at(name) == message.name, "the tool's name");
  if (!message.id.empty())
    require(mcp::id_key(message.id) == mcp::id_key(whole.at("id").dump()) || whole.at("id") == 0,
            "an id that is written again has the same key");

  if (const auto path = "/params/arguments/path"_json_pointer; whole.contains(path) && whole.at(path).is_string())
    require(json(inspector.strings_at(message.arguments, "/path")) == json::array({whole.at(path)}), "a target");
  inspector.strings_at(message.arguments, "/edits/*/newText");
  mcp::Catalogue().learn(message.result, true);

  mcp::Salvage salvage;
  salvage.feed(message.text);
  if (!salvage.id().empty()) require(salvage.id() == message.id, "a salvaged id is the message's");

  if (message.type == Type::response) require_edits(inspector, message, whole);
  if (message.type != Type::request) return;
  const auto refusal = inspector.own(mcp::Pending(message).refusal(note));
  require(refusal && refusal->message.id == message.id && refusal->message.failed, "a refusal answers its request");
  const std::string call = mcp::tool_call(message.id, message.name, "{}", mcp::meta_of(message, true));
  require(inspector.own(call).has_value(), "a call that is made again can be relayed");
}

void require_same_in_pieces(std::string_view line, size_t piece, const mcp::Inspection& at_once) {
  mcp::SyntaxCheck check;
  for (size_t size = piece; size < line.size(); size += piece) check.advance(std::string(line.substr(0, size)));
  const mcp::Inspection found = mcp::Inspector::inspect({.text = line}, check);
  const auto parts = [](const mcp::Message& each) { return std::tie(each.text, each.id, each.params, each.result); };
  require(found.fault.empty() == at_once.fault.empty() &&
              std::ranges::equal(found.messages, at_once.messages, {}, parts, parts),
          "a line that is checked as it arrives reads the same");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static mcp::Inspector inspector;
  const std::string bytes = fuzz::stretched(fuzz::as_text(data, size));
  const std::string line(bytes.substr(0, bytes.find('\n')));
  // What follows a line in the reader's buffer is the sender's too.
  std::string padded = line + "\n" + std::string(bytes.substr(std::min(line.size() + 1, bytes.size())));
  padded.resize(line.size() + mcp::line_padding, '"');
  const mcp::Inspection found = inspector.inspect({.text = std::string_view(padded).substr(0, line.size())});
  require_same_in_pieces(std::string_view(padded).substr(0, line.size()), 1 + size % 97 + line.size() / 32, found);
  if (!found.fault.empty()) {
    const bool is_plain = line.starts_with('{') && !line.contains('\0');
    require(found.fault != "it is not valid JSON" || !is_plain || !json::accept(line), "JSON is not called invalid");
    mcp::Salvage salvage;
    salvage.feed(line);
    const std::string error = mcp::error_response(salvage.id(), mcp::ErrorCode::parse, found.fault);
    require(inspector.own(error).has_value(), "the answer to a bad line is a good one");
    return 0;
  }
  const json whole = parsed(line);
  if (whole.is_discarded()) {
    require(is_beyond_second_parser(line), "only JSON is relayed");
    return 0;
  }
  require(found.batch == whole.is_array() && found.messages.size() == (found.batch ? whole.size() : 1),
          "each message of a batch is seen");
  for (size_t i = 0; i < found.messages.size(); ++i)
    require_agreement(inspector, found.messages[i], found.batch ? whole[i] : whole);
  return 0;
}
