// The servers of a configuration in TOML, as Codex keeps its own.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "mcp/json_text.h"
#include "policy/faults.h"
#include "policy/syntax.h"
#include "policy/wording.h"
#include "setup/server_entry.h"
#include "setup/toml_parser.h"

namespace papc::setup {
namespace {

// The parser recurses once for each part of a dotted key, and searches a list for each table that such keys make.
constexpr long most_dots_a_line = 1000;
constexpr size_t largest_toml = 1 << 20;

// The parser counts lines and characters. Edits need bytes.
class Offsets {
 public:
  explicit Offsets(std::string_view text) {
    for (size_t at = 0; at < text.size(); ++at) {
      if (policy::starts_character(text[at])) characters_.push_back(static_cast<uint32_t>(at));
      if (text[at] == '\n') lines_.push_back(characters_.size());
    }
    characters_.push_back(static_cast<uint32_t>(text.size()));
  }

  size_t of(toml::source_position position) const {
    const size_t line = std::clamp<size_t>(position.line, 1, lines_.size()) - 1;
    return characters_[std::min(lines_[line] + std::max(position.column, 1U) - 1, characters_.size() - 1)];
  }

 private:
  std::vector<uint32_t> characters_;
  std::vector<size_t> lines_{0};  // the first character of each
};

class TomlServers {
 public:
  TomlServers(std::string_view text, const Offsets& offsets) : text_(text), offsets_(offsets) {}

  std::vector<ServerEntry> find(const toml::table& root) const {
    std::vector<ServerEntry> entries;
    const toml::table* servers = root["mcp_servers"].as_table();
    if (servers == nullptr) return entries;
    for (const auto& [name, server] : *servers) {
      if (!server.is_table()) continue;
      ServerEntry& entry = entries.emplace_back(ServerEntry{std::string(name.str())});
      for (const auto& [key, value] : *server.as_table()) {
        read(key, value, entry);
        if (key != "command" || !value.is_string()) continue;
        if (is_in_braces(server)) {
          entry.new_args_lead = ", args = ";
        } else if (is_in_braces(*servers)) {
          entry.new_args_lead = ", " + mcp::quote(entry.name) + ".args = ";
        } else {
          follow_line(offsets_.of(key.source().begin), entry);
        }
      }
    }
    std::ranges::sort(entries, {}, [](const ServerEntry& entry) { return std::tie(entry.new_args_at, entry.name); });
    return entries;
  }

 private:
  static bool is_in_braces(const toml::node& table) { return table.as_table()->is_inline(); }

  void read(const toml::key& key, const toml::node& value, ServerEntry& entry) const {
    if (key == "command") {
      entry.command = word(value);
      entry.new_args_at = entry.command->end;
    } else if (key == "args") {
      entry.args_are = value.is_array() ? ServerEntry::Args::list : ServerEntry::Args::malformed;
      entry.args_begin = word(value).begin;
      if (!value.is_array()) return;
      for (const toml::node& element : *value.as_array()) entry.args.push_back(word(element));
    } else if (value.is_string()) {
      entry.settings[std::string(key.str())] = value.as_string()->get();
    }
  }

  // The arguments get a line after the command's, which starts as that does: with its indent, and any dotted keys.
  void follow_line(size_t key, ServerEntry& entry) const {
    const size_t line = text_.substr(0, key).rfind('\n') + 1;
    entry.new_args_at = std::min(text_.find_first_of("\r\n", entry.command->end), text_.size());
    const bool is_crlf =
        line > 0 ? text_.substr(0, line).ends_with("\r\n") : text_.substr(entry.new_args_at).starts_with('\r');
    entry.new_args_lead = fmt::format("{}{}args = ", is_crlf ? "\r\n" : "\n", text_.substr(line, key - line));
  }

  Word word(const toml::node& node) const {
    const size_t begin = offsets_.of(node.source().begin);
    return node.is_string() ? Word{begin, offsets_.of(node.source().end), node.as_string()->get()} : Word{begin};
  }

  std::string_view text_;
  const Offsets& offsets_;
};

void check_toml_bytes(std::string_view text, policy::Faults& faults) {
  if (text.size() > largest_toml) {
    faults.add(0, Error("the file is larger than 1 MiB", "Check that it is the client's configuration"));
  } else if (text.contains('\0')) {
    policy::check_bytes(text, faults);
  } else if (text.starts_with(byte_order_mark)) {
    faults.add(0, Error("the file starts with two byte order marks", "Delete one"));
  }
  for (const std::string_view line : split(text, '\n')) {
    const size_t at = line.data() - text.data();
    if (faults.count() > 0) break;
    if (!is_utf8(line)) faults.add(at, Error("the line is not valid UTF-8", "Save the file as UTF-8"));
    if (line.find('\r') < line.size() - 1)
      faults.add(at, Error("a line ends in a carriage return alone", "Save the file with LF or CRLF line ends"));
    if (std::ranges::count(line, '.') > most_dots_a_line)
      faults.add(at, Error(fmt::format("the line has more than {} dots", most_dots_a_line), "Break it up"));
  }
  faults.throw_if_any();
}

}  // namespace

std::vector<ServerEntry> read_toml_entries(std::string_view text, const std::string& file) {
  policy::Faults faults(text, file);
  check_toml_bytes(text, faults);
  const Offsets offsets(text);
  toml::table root;
  try {
    root = toml::parse(text);
  } catch (const toml::parse_error& error) {
    const size_t at = offsets.of(error.source().begin);
    // What comes of pasting from a page is at fault in either format.
    const auto is_there = [&](std::string_view sign) { return text.substr(at).starts_with(sign); };
    if (std::ranges::any_of(std::array{"```", "\u00a0", "\u200b", "\u2018", "\u201c"}, is_there)) {
      policy::explain_syntax(text, {at, at, at, ""}, faults);
    } else {
      faults.add(at, Error("this is not valid TOML", printable(error.description())));
    }
  }
  faults.throw_if_any();
  return TomlServers(text, offsets).find(root);
}

}  // namespace papc::setup
