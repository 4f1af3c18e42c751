// The servers of a configuration in JSON, as Claude, VS Code, Cursor and Gemini CLI keep theirs.
#include <algorithm>

#include "policy/document.h"
#include "policy/limits.h"
#include "policy/syntax.h"
#include "setup/server_entry.h"

namespace papc::setup {
namespace {

using policy::end_of_string;
using policy::Member;
using policy::Node;

// JavaScript writes half of a surrogate pair when it cuts a string short, and the parser takes only whole ones.
void replace_surrogates(std::string& text, size_t begin, size_t end) {
  for (size_t at = begin; at + 6 <= end; ++at) {
    if (text[at] != '\\') continue;
    ++at;
    if (text[at] != 'u') continue;
    const bool is_surrogate = (text[at + 1] | ' ') == 'd' && std::string_view("89abcdefABCDEF").contains(text[at + 2]);
    if (is_surrogate) text[at + 1] = 'e';
  }
}

// The first value in `text`, at the same offsets, less what clients take and the parser does not: lone surrogates.
std::string strict_form(std::string_view text) {
  std::string strict(text);
  int depth = 0;
  for (size_t at = 0; at < text.size();) {
    const policy::Gap gap = policy::skip_gap(text, at);
    if (gap.end == text.size() || text[gap.end] == '/') break;  // the parser reports a comment that is not closed
    const bool closes = text[gap.end] == ']' || text[gap.end] == '}';
    depth += closes ? -1 : static_cast<int>(text[gap.end] == '[' || text[gap.end] == '{');
    at = text[gap.end] == '"' ? end_of_string(text, gap.end) : gap.end + 1;
    if (closes && depth == 0) return strict.erase(at);
    if (text.substr(gap.end, at - gap.end).contains("\\u")) replace_surrogates(strict, gap.end, at);
  }
  return strict;
}

const Node::Object& members_of(const Node& node) {
  static const Node::Object none;
  const auto* object = std::get_if<Node::Object>(&node.content);
  return object != nullptr ? *object : none;
}

class JsonServers {
 public:
  explicit JsonServers(std::string_view text) : text_(text) {}

  std::vector<ServerEntry> find(const Node& root) {
    for (const Member& member : members_of(root)) {
      if (member.key == "mcpServers" || member.key == "servers") add_all(member.value, "");
      if (member.key == "mcp") add_below(member.value, "servers", "");  // VS Code's settings.json
      if (member.key != "projects") continue;
      for (const Member& project : members_of(member.value)) add_below(project.value, "mcpServers", project.key);
    }
    return std::move(entries_);
  }

 private:
  void add_below(const Node& parent, std::string_view key, const std::string& project) {
    for (const Member& member : members_of(parent)) {
      if (member.key == key) add_all(member.value, project);
    }
  }

  void add_all(const Node& servers, const std::string& project) {
    for (const Member& server : members_of(servers)) {
      if (!std::holds_alternative<Node::Object>(server.value.content)) continue;
      ServerEntry& entry = entries_.emplace_back(ServerEntry{server.key, project});
      for (const Member& member : members_of(server.value)) read(member, entry);
    }
  }

  // Of a repeated key the last counts, as it does for clients.
  void read(const Member& member, ServerEntry& entry) const {
    const Node& value = member.value;
    if (member.key == "command") {
      entry.command = word(value);
      entry.new_args_at = entry.command->end;
      entry.new_args_lead = "," + std::string(spacing_before(text_, member.offset)) + "\"args\": ";
    } else if (member.key == "args") {
      const auto* list = std::get_if<Node::List>(&value.content);
      entry.args_are = list != nullptr ? ServerEntry::Args::list : ServerEntry::Args::malformed;
      entry.args_begin = value.offset;
      entry.args.clear();
      if (list == nullptr) return;
      for (const Node& element : *list) entry.args.push_back(word(element));
    } else if (const auto* text = std::get_if<std::string>(&value.content)) {
      entry.settings[member.key] = *text;
    } else if (const auto* flag = std::get_if<bool>(&value.content)) {
      entry.settings[member.key] = *flag ? "true" : "false";
    }
  }

  Word word(const Node& node) const {
    const auto* text = std::get_if<std::string>(&node.content);
    return text != nullptr ? Word{node.offset, end_of_string(text_, node.offset), *text} : Word{node.offset};
  }

  std::string_view text_;
  std::vector<ServerEntry> entries_;
};

}  // namespace

std::vector<ServerEntry> read_json_entries(std::string_view text, const std::string& file) {
  if (const policy::Gap gap = policy::skip_gap(text, 0); gap.end == text.size() && !gap.separator) return {};
  policy::Faults faults(text, file);
  policy::check_bytes(text, faults);
  faults.throw_if_any();
  const std::string strict = strict_form(text);
  const Node root = policy::parse_document(strict, faults);
  if (const policy::Gap rest = policy::skip_gap(text, strict.size()); rest.end < text.size() || rest.separator) {
    faults.add(rest.separator.value_or(rest.end),
               Error("text follows the end of the configuration", "Remove it, or look for a '}' too many"));
  }
  faults.throw_if_any();
  return JsonServers(text).find(root);
}

}  // namespace papc::setup
