#include "policy/profile.h"

#include <algorithm>

#include "policy/vocabulary.h"

namespace papc::policy {
namespace {

using enum Need;

struct BuiltIn {
  std::string_view name;
  std::string_view text;
};

constexpr auto built_ins = std::to_array<BuiltIn>({
#include "built_in_profiles.inc"
});

constexpr auto effects = std::to_array<std::string_view>({"read", "replace", "append", "edit", "send"});

std::string pointer(const Value& value) {
  const std::string& text = value.string();
  bool valid = text.empty() || text.starts_with('/');
  for (size_t at = text.find('~'); at != std::string::npos; at = text.find('~', at + 1)) {
    valid = valid && (text[at + 1] == '0' || text[at + 1] == '1');
  }
  if (!valid) {
    throw Error(quote(text) + " is not a JSON pointer", "Write it like /edits/*/newText, with ~0 for ~ and ~1 for /");
  }
  return text;
}

Tool read_tool(const Value& value) {
  Tool tool;
  value.read({
      {"channel", required, [&](const Value& v) { tool.channel = static_cast<Channel>(v.choice(channel_names)); }},
      {"effect", required, [&](const Value& v) { tool.effect = static_cast<Effect>(v.choice(effects)); }},
      {"payload", optional, [&](const Value& v) { tool.payload = v.strings(pointer); }},
      {"target", optional, [&](const Value& v) { tool.target = v.strings(pointer); }},
      {"recipient", optional, [&](const Value& v) { tool.recipient = pointer(v); }},
      {"zone", optional, [&](const Value& v) { tool.zone = static_cast<Zone>(v.choice(zone_names)); }},
  });
  return tool;
}

Profile read_object(const Value& value) {
  Profile profile;
  const auto add_tool = [&](const std::string& name, const Value& v) { profile.tools[name] = read_tool(v); };
  value.read({
      {"restartable", optional, [&](const Value& v) { profile.restartable = v.boolean(); }},
      {"tools", optional, [&](const Value& v) { v.each_member(add_tool); }},
  });
  return profile;
}

}  // namespace

Profile read_profile(const Value& value) {
  if (!value.is_string()) return read_object(value);
  std::array<std::string_view, built_ins.size()> names;
  std::ranges::transform(built_ins, names.begin(), &BuiltIn::name);
  const auto& [name, text] = built_ins.at(value.choice(names));
  Faults faults(text, name);
  const Node root = parse_document(text, faults);
  Profile profile = read_object(Value(root, faults));
  faults.throw_if_any();
  profile.name = name;
  return profile;
}

}  // namespace papc::policy
